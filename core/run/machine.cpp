#include "core/run/machine.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <limits>
#include <optional>
#include <vector>

#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

namespace fs = std::filesystem;

constexpr Index kUnlimited = std::numeric_limits<Index>::max();

// A line such as "MemAvailable: 123 kB", in bytes.
std::optional<Index> bytes_in(const fs::path& file, std::string_view key) {
  constexpr Index kKilobyte = 1024;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with(key)) return std::stoll(line.substr(key.size())) * kKilobyte;
  }
  return std::nullopt;
}

// The numbers that a file begins with: none if it is absent or says "max".
std::vector<Index> numbers_in(const fs::path& file) {
  std::ifstream words(file);
  std::vector<Index> numbers;
  for (Index number = 0; words >> number;) numbers.push_back(number);
  return numbers;
}

// The control groups of this process and those above them, whose limits all hold. Version 1 has a tree for
// each controller; version 2 has one, with no controller named.
std::vector<fs::path> control_groups(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream lines(root / "proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> fields = split(line, ':');
    if (fields.size() < 3 ||
        (!fields[1].empty() && std::ranges::count(split(fields[1], ','), controller) == 0))
      continue;
    folders.push_back(root / "sys/fs/cgroup" / fields[1]);
    for (const fs::path& part : fs::path(fields[2]).relative_path()) folders.push_back(folders.back() / part);
  }
  return folders;
}

Index group_memory_limit(const fs::path& root) {
  Index tightest = kUnlimited;
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const char* file : {"memory.max", "memory.limit_in_bytes"}) {
      for (const Index limit : numbers_in(group / file)) tightest = std::min(tightest, limit);
    }
  }
  return tightest;
}

Index own_bytes(const fs::path& root, std::string_view key) {
  return bytes_in(root / "proc/self/status", key).value_or(0);
}

// A group's own count of its use includes the page cache, which gives way, so only this process's is taken
// off.
Index left_on_machine(Index group_limit, const fs::path& root) {
  return std::min(bytes_in(root / "proc/meminfo", "MemAvailable:").value_or(kUnlimited),
                  group_limit - own_bytes(root, "RssAnon:"));
}

Index within_own_limits(Index available, const fs::path& root) {
  for (const auto& [resource, used] : {std::pair{RLIMIT_AS, "VmSize:"}, std::pair{RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(kUnlimited))
      available = std::min(available, static_cast<Index>(limit.rlim_cur) - own_bytes(root, used));
  }
  return std::max<Index>(available, 0);
}

// Far quicker to ask for than what is available, and it changes when that does.
Index unused_bytes() {
  struct sysinfo facts {};
  sysinfo(&facts);
  return static_cast<Index>(facts.freeram * facts.mem_unit);
}

}  // namespace

int usable_cores(const fs::path& root) {
  cpu_set_t allowed;
  Index cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  for (const fs::path& group : control_groups(root, "cpu")) {
    std::vector<Index> share;  // so much time in each period
    for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
      for (const Index number : numbers_in(group / file)) share.push_back(number);
    }
    if (share.size() == 2 && share[0] > 0 && share[1] > 0)
      cores = std::min(cores, (share[0] + share[1] - 1) / share[1]);
  }
  return static_cast<int>(cores);
}

Index available_memory(const fs::path& root) {
  return within_own_limits(left_on_machine(group_memory_limit(root), root), root);
}

Index recently_available_memory() {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kShelfLife(1);
  constexpr Index kPartsOfDrift = 100;
  static const Index kGroupLimit = group_memory_limit("/");
  // No lock, which a fork could leave held: threads that race each store fresh figures.
  static std::atomic<Index> left;
  static std::atomic<Index> unused_then;
  static std::atomic<Clock::time_point> stale_at;
  const Index unused = unused_bytes();
  if (Clock::now() >= stale_at.load() || std::abs(unused - unused_then) > left / kPartsOfDrift) {
    left = left_on_machine(kGroupLimit, "/");
    unused_then = unused;
    stale_at = Clock::now() + kShelfLife;
  }
  return within_own_limits(left, "/");
}

Index peak_memory() { return bytes_in("/proc/self/status", "VmHWM:").value_or(0); }

}  // namespace trivet::core
