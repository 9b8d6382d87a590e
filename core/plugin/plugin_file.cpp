#include "core/plugin/plugin_file.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <array>

#include "core/plugin/affinity.hpp"
#include "core/plugin/declaration_reader.hpp"
#include "trivet/growable.hpp"

namespace trivet::core {
namespace {

constexpr const char* kEntry = "trivet_plugin_entry";
using Message = std::array<char, 1024>;

[[noreturn]] void refuse(const std::filesystem::path& file, const std::string& cause) {
  throw BadInput(fmt::format("{}: {}", file.string(), cause));
}

std::string loader_cause(std::string text, const std::filesystem::path& file) {
  const std::string lead = file.string() + ": ";
  if (text.starts_with(lead)) text.erase(0, lead.size());
  // The private library's symbols carry a digest of its headers as their version.
  if (text.find("TRIVET_DRIVERS_") != std::string::npos ||
      text.find("undefined symbol: _ZN6trivet") != std::string::npos)
    return "it was built against the drivers of another Trivet. Rebuild it with this one. (" + text + ")";
  return text;
}

trivet_plugin load_entry(const std::filesystem::path& file) {
  const auto path = std::filesystem::absolute(file);
  const Unpinned while_loading;
  // Never unloaded: OpenMP's and TBB's workers outlive their loops.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (library == nullptr) refuse(file, "cannot be loaded: " + loader_cause(dlerror(), path));
  const auto* entry = static_cast<const trivet_plugin*>(dlsym(library, kEntry));
  if (entry == nullptr) refuse(file, fmt::format("is not a Trivet plugin: it does not export {}", kEntry));
  if (entry->abi_version != TRIVET_ABI_VERSION) {
    refuse(file,
           fmt::format("was built for plugin ABI {}, and this Trivet has ABI {}. Rebuild it with this SDK.",
                       entry->abi_version, TRIVET_ABI_VERSION));
  }
  return widened(*entry);
}

// The plugin's struct as this host knows it, which closes the plugin's own in the end.
template <class Struct>
std::shared_ptr<const Struct> opened(const Struct* theirs, void (*close)(const Struct*)) {
  return {new Struct(widened(*theirs)), [=](const Struct* ours) {
            close(theirs);
            delete ours;
          }};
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

const void* load_extension(const std::filesystem::path& file) {
  const auto extension = load_entry(file).extension;
  if (extension == nullptr) refuse(file, "is named like an extension, but holds none");
  return extension();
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
  return opened(device, abi.close);
}

std::shared_ptr<const trivet_communicator> open_transport(const std::filesystem::path& file) {
  const trivet_transport abi = offered(file, load_entry(file).transport, "a transport");
  Message message{};
  const trivet_communicator* communicator = nullptr;
  if (abi.open(&communicator, message.data(), message.size()) != TRIVET_OK) refuse(file, message.data());
  return opened(communicator, abi.close);
}

}  // namespace trivet::core
