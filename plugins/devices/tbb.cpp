// The device `tbb`: each loop runs in an arena of oneTBB.
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <thread>

#include "plugins/devices/processor.hpp"
#include "plugins/devices/thread_room.hpp"
#include "trivet/backend.hpp"

namespace trivet::devices {
namespace {

// TBB takes its cores, once and for good, from the process's main thread. Under OMP_PROC_BIND another
// library's libgomp may have pinned that one, so for this moment it also gets the calling thread's.
int count_cores() {
  cpu_set_t of_main;
  cpu_set_t both;
  if (sched_getaffinity(getpid(), sizeof of_main, &of_main) != 0 ||
      sched_getaffinity(0, sizeof both, &both) != 0)
    return tbb::info::default_concurrency();
  CPU_OR(&both, &both, &of_main);
  sched_setaffinity(getpid(), sizeof both, &both);
  const int cores = tbb::info::default_concurrency();
  sched_setaffinity(getpid(), sizeof of_main, &of_main);
  return cores;
}

class Tbb : public OpenDevice {
 public:
  static constexpr const char* kName = "tbb";
  static constexpr double kStartSeconds = 0.002;
  Tbb(int /*ordinal*/, int threads)
      : OpenDevice(describe_processor(threads), threads), arena_(team_of(threads)) {
    start_workers();
  }

 private:
  static int team_of(int threads) {
    static const int kCores = count_cores();
    // TBB prints a warning when an arena asks for more threads than there are cores.
    const int others = std::min(threads, kCores) - 1;
    const std::size_t stack_bytes = tbb::global_control::active_value(tbb::global_control::thread_stack_size);
    // Each worker starts further ones, and by then its own heap takes this much address space.
    constexpr std::size_t kHeapBytes = std::size_t{64} << 20;
    return others == 0 ? 1 : 1 + room_for_threads(others, stack_bytes + kHeapBytes);
  }

  // TBB would start them during some later loop, when the room for them may have gone. It does not promise
  // that tasks run at once, so they wait for each other only a moment.
  void start_workers() {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(20);
    const int team = arena_.max_concurrency();
    std::atomic<int> arrived = 0;
    const auto meet = [&](int /*task*/) {
      for (++arrived; arrived < team && std::chrono::steady_clock::now() < deadline;)
        std::this_thread::yield();
    };
    arena_.execute([&] { tbb::parallel_for(0, team, meet, tbb::simple_partitioner()); });
  }

  // One task a worker, each taking the next index: indices begin in order, as on the other devices, so a
  // caller can put its longest pieces first.
  void parallel_for(Index count, trivet_body body, void* context) noexcept override {
    std::atomic<Index> next = 0;
    const auto work = [&](int worker) {
      for (Index index = next++; index < count; index = next++) body(context, index, worker);
    };
    arena_.execute([&] { tbb::parallel_for(0, abi().workers, work, tbb::simple_partitioner()); });
  }

  tbb::task_arena arena_;
};

}  // namespace
}  // namespace trivet::devices

TRIVET_BACKEND(trivet::devices::Tbb)
