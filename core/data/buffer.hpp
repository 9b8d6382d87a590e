// Large memory for what is read.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string_view>

#include "core/base/options.hpp"
#include "core/data/value.hpp"

namespace trivet::files {

// Bytes that are not initialised, and that grow without being copied.
class Buffer {
 public:
  [[nodiscard]] char* data() const { return memory_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::string_view view() const { return {data(), size_}; }
  template <class Item>
  [[nodiscard]] Item* as() const {
    return reinterpret_cast<Item*>(data());
  }

  // Keeps the contents. Throws `Failure`, which names `file` and the size, if that is more than there is.
  void resize(std::size_t bytes, std::string_view file, const Control& control);

 private:
  struct Free {
    void operator()(char* memory) const { std::free(memory); }
  };

  std::unique_ptr<char, Free> memory_;
  std::size_t size_ = 0;
};

// Throws `Failure` if reading `file` would take more memory than `control` allows.
void check_memory(double bytes, std::string_view file, const Control& control);

// The value that `allocate` makes of so many bytes; or a `Failure`, as above.
core::Value allocate_for(std::string_view file, double bytes, const Control& control,
                         const std::function<core::Value()>& allocate);
core::Value new_matrix(trivet_dtype dtype, Index rows, Index columns, std::string_view file,
                       const Control& control);

}  // namespace trivet::files
