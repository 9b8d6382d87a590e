#include "core/run/host.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdlib>
#include <utility>

#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

namespace fs = std::filesystem;

fs::path own_folder() {
  static const char kInThisLibrary = 0;
  Dl_info library{};
  dladdr(&kInThisLibrary, &library);
  return fs::weakly_canonical(library.dli_fname).parent_path();
}

std::vector<fs::path> with_standard_folders(std::vector<fs::path> folders) {
  for (const fs::path& folder : folders) {
    std::error_code ignored;
    if (!fs::is_directory(folder, ignored)) refuse(folder, "there is no such plugin folder.");
  }
  const char* variable = std::getenv("TRIVET_PLUGIN_PATH");
  for (const std::string& folder : split(variable != nullptr ? variable : "", ':')) {
    if (!folder.empty()) folders.emplace_back(folder);  // to a shell, an empty entry is the working directory
  }
  folders.push_back(own_folder() / "trivet");
  return folders;
}

}  // namespace

const char* version() { return TRIVET_VERSION; }

Host::Host(std::vector<fs::path> folders) : catalog_(with_standard_folders(std::move(folders))) {}

void Host::join(const std::string& transport) {
  const fs::path file = catalog_.file("transport", transport);
  if (file.empty())
    throw BadInput(fmt::format("--{0} needs transport.{0}.so, which is not installed.", transport));
  ranks_ = std::make_unique<Ranks>(open_transport(file));
}

const trivet_device& Host::open(const DeviceName& name) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = devices_.find(name); found != devices_.end()) return *found->second.device;
  const Stopwatch stopwatch;
  const BackendPlugin& backend = catalog_.backend(name.backend);
  const int count = backend.count_devices();
  if (name.ordinal >= count)
    throw BadInput(
        fmt::format("it has {}, numbered from 0, so no device {}", counted(count, "device"), name.ordinal));
  const trivet_communicator& ranks = ranks_->communicator().raw();
  auto device = backend.open((name.ordinal + ranks.local_rank) % count, name.threads);
  const int sharers = (ranks.local_ranks + count - 1) / count;
  return *devices_.emplace(name, OpenDevice{std::move(device), sharers, stopwatch.seconds()})
              .first->second.device;
}

Index Host::free_bytes(const DeviceName& name) {
  const Index free = Device(open(name)).trim();
  const std::scoped_lock lock(mutex_);
  return free / devices_.at(name).sharers;
}

bool Host::is_open(const DeviceName& name) {
  const std::scoped_lock lock(mutex_);
  return devices_.contains(name);
}

double Host::claim_start_seconds(const DeviceName& name) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(devices_.at(name).unclaimed_seconds, 0);
}

}  // namespace trivet::core
