// The exceptions of the C++ layer. They become a status and a trivet_error at the boundary.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "trivet/abi.h"

namespace trivet {

using Index = std::int64_t;

// Marks a function as `template <Lazy = 0>` only so that the standard library's templates behind it are
// compiled where it is called, and not in every source that includes its header.
using Lazy = int;

// The input or parameter at fault, and the cell in it as the plugin saw it.
struct Place {
  std::string subject;
  Index row = -1;
  Index column = -1;
};

class Error : public std::runtime_error {
 public:
  Error(trivet_status status, const std::string& message, Place place = {})
      : std::runtime_error(message), status_(status), place_(std::move(place)) {}
  [[nodiscard]] trivet_status status() const { return status_; }
  [[nodiscard]] const Place& place() const { return place_; }

 private:
  trivet_status status_;
  Place place_;
};

// The user can mend it. The host adds the file, line and column, so the message gives only cause and cure.
struct BadInput : Error {
  explicit BadInput(const std::string& message, Place place = {})
      : Error(TRIVET_BAD_INPUT, message, std::move(place)) {}
};

// The input was sound, and the work still failed.
struct Failure : Error {
  explicit Failure(const std::string& message) : Error(TRIVET_FAILED, message) {}

 protected:
  Failure(trivet_status status, const std::string& message) : Error(status, message) {}
};

// This device cannot do the work, as when an accelerator is full. If `auto` chose it, the step goes on
// elsewhere.
struct DeviceUnfit : Failure {
  explicit DeviceUnfit(const std::string& message) : Failure(TRIVET_DEVICE_UNFIT, message) {}
};

struct Stopped : Error {
  Stopped() : Error(TRIVET_STOPPED, "interrupted") {}
};

}  // namespace trivet
