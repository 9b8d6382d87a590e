// The plugins and open devices that runs share. A front end keeps one, and threads may share it.
#pragma once

#include <chrono>

#include "core/plugin/catalog.hpp"
#include "core/run/ranks.hpp"

namespace trivet::core {

const char* version();

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

struct DeviceName {
  std::string backend;
  int ordinal = 0;
  int threads = 1;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 sees a null pointer in the comparison with 0
  auto operator<=>(const DeviceName&) const = default;
};

class Host {
 public:
  // Plugins are sought in `folders`, then in TRIVET_PLUGIN_PATH, then in trivet/ beside this library.
  explicit Host(std::vector<std::filesystem::path> folders = {});

  Catalog& catalog() { return catalog_; }

  // Makes this process one rank of a job, through transport.NAME.so. Runs must then come from one thread.
  void join(const std::string& transport);
  Ranks& ranks() { return *ranks_; }

  // It stays open as long as the host. The ranks of a machine take its devices in turn, from `name.ordinal`
  // on. Throws BadInput with the reason why it is unusable here.
  const trivet_device& open(const DeviceName& name);
  bool is_open(const DeviceName& name);
  // This rank's share of what an accelerator has free now.
  Index free_bytes(const DeviceName& name);
  // The time that opening it took, the first time that this is asked; then 0.
  double claim_start_seconds(const DeviceName& name);

 private:
  struct OpenDevice {
    std::shared_ptr<const trivet_device> device;
    int sharers = 1;  // the ranks of this machine that use it
    double unclaimed_seconds = 0;
  };

  Catalog catalog_;
  std::unique_ptr<Ranks> ranks_ = std::make_unique<Ranks>();
  std::mutex mutex_;
  std::map<DeviceName, OpenDevice> devices_;
};

}  // namespace trivet::core
