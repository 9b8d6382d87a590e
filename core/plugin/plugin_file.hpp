// Loads one shared object. Each function throws BadInput, with the file and the cause, if it cannot be used.
#pragma once

#include <filesystem>
#include <memory>

#include "trivet/declaration.hpp"

namespace trivet::core {

// ALGORITHM.BACKEND.so
struct AlgorithmPlugin {
  std::filesystem::path file;
  Declaration declaration;
  trivet_algorithm abi;
};

// device.BACKEND.so
struct BackendPlugin {
  std::filesystem::path file;
  trivet_backend abi;

  // These two throw BadInput with the reason why the backend is unusable here.
  [[nodiscard]] int count_devices() const;
  [[nodiscard]] std::shared_ptr<const trivet_device> open(int ordinal, int threads) const;
};

AlgorithmPlugin load_algorithm(const std::filesystem::path& file);
BackendPlugin load_backend(const std::filesystem::path& file);
// The struct of functions that extension.NAME.BACKEND.so offers.
const void* load_extension(const std::filesystem::path& file);
// Opens the communicator of transport.NAME.so.
std::shared_ptr<const trivet_communicator> open_transport(const std::filesystem::path& file);

}  // namespace trivet::core
