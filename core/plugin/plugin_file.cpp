#include "core/plugin/plugin_file.hpp"

#include <fmt/core.h>

#include <array>
#include <boost/dll/shared_library.hpp>

#include "core/plugin/declaration_reader.hpp"
#include "trivet/growable.hpp"

namespace trivet::core {
namespace {

constexpr const char* kEntry = "trivet_plugin_entry";
using Message = std::array<char, 1024>;

[[noreturn]] void refuse(const std::filesystem::path& file, const std::string& cause) {
  throw BadInput(fmt::format("{}: {}", file.string(), cause));
}

// Boost's text is "... failed (dlerror: FILE: CAUSE): Bad file descriptor".
std::string loader_cause(std::string text, const std::filesystem::path& file) {
  for (const std::string& lead : {std::string("dlerror: "), file.string() + ": "}) {
    if (const auto at = text.find(lead); at != std::string::npos) text.erase(0, at + lead.size());
  }
  return text.substr(0, text.rfind("): "));
}

trivet_plugin load_entry(const std::filesystem::path& file) {
  namespace dll = boost::dll;
  const auto path = std::filesystem::absolute(file);
  dll::shared_library library;
  try {
    // Never unloaded: OpenMP's and TBB's workers outlive their loops.
    library.load(path, dll::load_mode::rtld_now | static_cast<dll::load_mode::type>(RTLD_NODELETE));
  } catch (const std::exception& error) {
    refuse(file, "cannot be loaded: " + loader_cause(error.what(), path));
  }
  if (!library.has(kEntry))
    refuse(file, fmt::format("is not a Trivet plugin: it does not export {}", kEntry));
  const auto& entry = library.get<const trivet_plugin>(kEntry);
  if (entry.abi_version != TRIVET_ABI_VERSION) {
    refuse(file,
           fmt::format("was built for plugin ABI {}, and this Trivet has ABI {}. Rebuild it with this SDK.",
                       entry.abi_version, TRIVET_ABI_VERSION));
  }
  return widened(entry);
}

template <class Struct>
Struct offered(const std::filesystem::path& file, const Struct* (*function)(), const char* what) {
  const Struct* theirs = function != nullptr ? function() : nullptr;
  if (theirs == nullptr) refuse(file, fmt::format("is named like {}, but holds none", what));
  return widened(*theirs);
}

}  // namespace

AlgorithmPlugin load_algorithm(const std::filesystem::path& file) {
  const trivet_algorithm abi = offered(file, load_entry(file).algorithm, "an algorithm");
  if (abi.declaration == nullptr || abi.estimate == nullptr || abi.run == nullptr)
    refuse(file, "lacks a declaration, estimate or run");
  return {file, read_declaration(*abi.declaration), abi};
}

BackendPlugin load_backend(const std::filesystem::path& file) {
  const trivet_backend abi = offered(file, load_entry(file).backend, "a device");
  if (abi.count == nullptr || abi.open == nullptr || abi.close == nullptr)
    refuse(file, "lacks count, open or close");
  return {file, abi};
}

int BackendPlugin::count_devices() const {
  Message message{};
  std::int32_t devices = 0;
  if (abi.count(&devices, message.data(), message.size()) != TRIVET_OK) throw BadInput(message.data());
  return devices;
}

std::shared_ptr<const trivet_device> BackendPlugin::open(int ordinal, int threads) const {
  Message message{};
  const trivet_device* device = nullptr;
  if (abi.open(ordinal, threads, &device, message.data(), message.size()) != TRIVET_OK)
    throw BadInput(message.data());
  return {device, abi.close};
}

std::shared_ptr<const trivet_communicator> open_transport(const std::filesystem::path& file) {
  const trivet_transport abi = offered(file, load_entry(file).transport, "a transport");
  Message message{};
  const trivet_communicator* communicator = nullptr;
  if (abi.open(&communicator, message.data(), message.size()) != TRIVET_OK) refuse(file, message.data());
  return {communicator, abi.close};
}

}  // namespace trivet::core
