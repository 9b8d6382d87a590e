#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>

#include "plugins/devices/processor.hpp"
#include "trivet/backend.hpp"

namespace trivet::devices {
namespace {

class Tbb : public OpenDevice {
 public:
  static constexpr const char* kName = "tbb";
  static constexpr double kStartSeconds = 0.002;
  // TBB prints a warning when an arena asks for more threads than there are cores.
  Tbb(int /*ordinal*/, int threads)
      : OpenDevice(describe_processor(threads), threads),
        arena_(std::min(threads, tbb::info::default_concurrency())) {}

 private:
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
