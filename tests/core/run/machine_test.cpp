// What a run may use of the machine: its memory, its cores and its threads.
#include "core/run/machine.hpp"

#include <sys/resource.h>

#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

// The test's folder stands for the root, with a proc/ and a sys/ of its own.
class Machine : public Command {
 protected:
  void SetUp() override {
    write("proc/meminfo", "MemTotal: 9000 kB\nMemAvailable:    8000 kB\n");
    write("proc/self/status", "RssAnon:\t 1 kB\n");
    write("t.csv", "x\n1\n5\n2\n");
  }
  [[nodiscard]] Index available(int sharers = 1) const {
    return core::available_memory(folder_.path(), sharers);
  }

  [[nodiscard]] std::string record(const std::string& before, const std::string& flags = "") const {
    const Ending ending =
        shell("unset OMP_NUM_THREADS; " + before + " trivet probe --points t.csv --json " + flags);
    EXPECT_EQ(ending.status, 0) << before << ending.err;
    return ending.out;
  }
};

TEST_F(Machine, TheTightestControlGroupCounts) {
  EXPECT_EQ(available(), 8000 * 1024);
  write("proc/self/cgroup", "0::/job/task\n");
  write("sys/fs/cgroup/job/task/memory.max", "max\n");
  write("sys/fs/cgroup/job/memory.max", "501024\n");
  write("sys/fs/cgroup/job/cpu.max", "50000 100000\n");
  EXPECT_EQ(available(), 500000);
  EXPECT_EQ(core::usable_cores(folder_.path()), 1);
  write("proc/self/cgroup", "4:memory:/docker/1\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "301024\n");
  EXPECT_EQ(available(), 300000);
}

TEST_F(Machine, WhatOthersInTheContainerHoldIsNotFreeButItsCacheIs) {
  write("proc/self/cgroup", "0::/job\n");
  write("sys/fs/cgroup/job/memory.max", "1000000\n");
  write("sys/fs/cgroup/job/memory.current", "990000\n");
  write("sys/fs/cgroup/job/memory.stat",
        "anon 700000\nfile 280000\nshmem 200000\ninactive_file 50000\nactive_file 30000\nslab_reclaimable "
        "4000\n");
  EXPECT_EQ(available(), 94000);
  write("proc/self/cgroup", "4:memory:/\n");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000000\n");
  write("sys/fs/cgroup/memory/memory.usage_in_bytes", "900000\n");
  write("sys/fs/cgroup/memory/memory.stat",
        "inactive_file 7\ntotal_inactive_file 50000\ntotal_active_file 30000\n");
  EXPECT_EQ(available(), 180000);
}

TEST_F(Machine, RanksDivideItsMemoryButNotTheirOwnLimit) {
  constexpr Index kTerabytes = Index{1} << 46;  // a limit that this process, sanitized or not, stays below
  write("proc/meminfo", "MemAvailable: " + std::to_string(8 * kTerabytes / 1024) + " kB\n");
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const rlimit limit{kTerabytes, before.rlim_max};
  if (setrlimit(RLIMIT_AS, &limit) != 0) GTEST_SKIP() << "the address space is limited already";
  EXPECT_EQ(available(4), kTerabytes);
  EXPECT_EQ(available(16), kTerabytes / 2);
  setrlimit(RLIMIT_AS, &before);
}

TEST_F(Machine, TheCommandObeysOmpNumThreads) {
  const std::string every_core = "\"threads\": " + std::to_string(core::usable_cores()) + ",";
  EXPECT_TRUE(holds(record("OMP_NUM_THREADS=5"), "\"threads\": 5,"));
  EXPECT_TRUE(holds(record("OMP_NUM_THREADS=3,2"), "\"threads\": 3,"));
  EXPECT_TRUE(holds(record("OMP_THREAD_LIMIT=1"), "\"threads\": 1,"));
  EXPECT_TRUE(holds(record("OMP_NUM_THREADS=5", "--threads 7"), "\"threads\": 7,"));
  EXPECT_TRUE(holds(record("OMP_NUM_THREADS=0"), every_core));
  EXPECT_TRUE(holds(record("OMP_PROC_BIND=true", "--backend openmp"), every_core));
}

TEST_F(Machine, ThreadsThatCannotStartLeaveFewer) {
  if (shell("ulimit -v 400000; trivet --version").status != 0) GTEST_SKIP() << "a sanitizer needs more room";
  for (const std::string before : {"ulimit -v 400000;", "ulimit -v 400000; OMP_STACKSIZE=1G"}) {
    for (const std::string backend : {"openmp", "tbb"}) {
      EXPECT_TRUE(holds(record(before, "--threads 500 --save parity=p.csv --backend " + backend), backend));
      EXPECT_EQ(read("p.csv"), "parity\n0\n1\n0\n");
    }
  }
}

}  // namespace
}  // namespace trivet::tests
