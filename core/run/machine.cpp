#include "core/run/machine.hpp"

#include <sys/resource.h>
#include <sys/sysinfo.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <optional>
#include <vector>

#include "core/pipeline/plan.hpp"
#include "core/plugin/affinity.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

namespace fs = std::filesystem;

constexpr Index kUnlimited = std::numeric_limits<Index>::max();
constexpr Index kKilobyte = 1024;

// The sum of the numbers that follow these keys, in lines such as "MemAvailable: 123 kB".
std::optional<Index> sum_in(const fs::path& file, std::initializer_list<std::string_view> keys) {
  std::optional<Index> sum;
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    for (const std::string_view key : keys) {
      if (line.starts_with(key)) sum = sum.value_or(0) + std::stoll(line.substr(key.size()));
    }
  }
  return sum;
}

Index own_bytes(const fs::path& root, std::string_view key) {
  return kKilobyte * sum_in(root / "proc/self/status", {key}).value_or(0);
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

struct MemoryLimit {
  fs::path group;
  Index bytes = 0;
  bool version_1 = false;
};

std::vector<MemoryLimit> memory_limits(const fs::path& root) {
  std::vector<MemoryLimit> limits;
  for (const fs::path& group : control_groups(root, "memory")) {
    for (const Index bytes : numbers_in(group / "memory.max")) limits.push_back({group, bytes, false});
    for (const Index bytes : numbers_in(group / "memory.limit_in_bytes")) {
      if (bytes < kUnlimited / 2)
        limits.push_back({group, bytes, true});  // it spells "none" as a huge number
    }
  }
  return limits;
}

// What all the group's processes hold. Its own count includes caches, which give way; files in memory, such
// as those of /dev/shm, do not, and are on neither list of file pages.
Index held_by_group(const MemoryLimit& limit) {
  const auto used = numbers_in(limit.group / (limit.version_1 ? "memory.usage_in_bytes" : "memory.current"));
  const fs::path facts = limit.group / "memory.stat";
  const auto cached = limit.version_1
                          ? sum_in(facts, {"total_active_file ", "total_inactive_file "})
                          : sum_in(facts, {"active_file ", "inactive_file ", "slab_reclaimable "});
  return used.empty() || !cached ? 0 : used.front() - *cached;
}

Index left_on_machine(const std::vector<MemoryLimit>& limits, const fs::path& root) {
  const std::optional<Index> kilobytes = sum_in(root / "proc/meminfo", {"MemAvailable:"});
  Index left = kilobytes ? kKilobyte * *kilobytes : kUnlimited;
  for (const MemoryLimit& limit : limits)
    left = std::min(left, limit.bytes - std::max(held_by_group(limit), own_bytes(root, "RssAnon:")));
  return left;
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

// The first number of a variable such as OMP_NUM_THREADS=4,2. Like OpenMP, it ignores any other text.
std::optional<int> count_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  char* end = nullptr;
  const long count = std::strtol(text, &end, 10);
  if (count < 1 || (*end != '\0' && *end != ',' && *end != ' ')) return std::nullopt;
  return static_cast<int>(std::min<long>(count, kMostThreads));
}

}  // namespace

int usable_cores(const fs::path& root) {
  const cpu_set_t allowed = allowed_cores();
  Index cores = CPU_COUNT(&allowed);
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

int default_threads(int sharers) {
  static const int kCores = usable_cores();
  return std::min(count_in("OMP_NUM_THREADS").value_or(std::max(1, kCores / sharers)),
                  count_in("OMP_THREAD_LIMIT").value_or(kMostThreads));
}

Index available_memory(const fs::path& root, int sharers) {
  return within_own_limits(left_on_machine(memory_limits(root), root) / sharers, root);
}

Index recently_available_memory(int sharers) {
  using Clock = std::chrono::steady_clock;
  constexpr std::chrono::seconds kShelfLife(1);
  constexpr Index kPartsOfDrift = 100;
  // Never destroyed, since other threads may still be running as the process ends.
  static const auto& limits = *new std::vector(memory_limits("/"));
  // No lock, which a fork could leave held: threads that race each store fresh figures.
  static std::atomic<Index> left;
  static std::atomic<Index> unused_then;
  static std::atomic<Clock::time_point> stale_at;
  const Index unused = unused_bytes();
  if (Clock::now() >= stale_at.load() || std::abs(unused - unused_then) > left / kPartsOfDrift) {
    left = left_on_machine(limits, "/");
    unused_then = unused;
    stale_at = Clock::now() + kShelfLife;
  }
  return within_own_limits(left / sharers, "/");
}

Index peak_memory() { return own_bytes("/", "VmHWM:"); }

}  // namespace trivet::core
