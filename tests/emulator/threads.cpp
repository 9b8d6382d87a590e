#include "tests/emulator/threads.hpp"

#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "tests/emulator/fiber.hpp"
#include "tests/emulator/memory.hpp"
#include "tests/emulator/settings.hpp"

ThreadCoordinate threadIdx, blockIdx, blockDim, gridDim;  // NOLINT(readability-identifier-naming)

namespace trivet::emulator {
namespace {

constexpr unsigned kMostThreads = 1024;

// The threads that can run, the next at the front.
class ReadyThreads {
 public:
  [[nodiscard]] bool empty() const { return front_ == back_; }
  void push_front(unsigned thread) { ring_[--front_ % kMostThreads] = thread; }
  void push_back(unsigned thread) { ring_[back_++ % kMostThreads] = thread; }
  unsigned pop() { return ring_[front_++ % kMostThreads]; }

 private:
  std::array<unsigned, kMostThreads> ring_{};
  unsigned front_ = 0;
  unsigned back_ = 0;
};

struct Warp {
  Operands operands;
  void (*complete)(const Operands&);
  int arrived;
};

// The running block. A thread has a fiber of its own only while it waits, so that a kernel without barriers
// is a plain loop.
struct Block {
  Kernel kernel;
  ReadyThreads ready;
  std::array<Context*, kMostThreads> waiting;  // null for a thread that has not begun, runs or has ended
  std::array<Warp, kMostThreads / kLanes> warps;
  unsigned unfinished;
  unsigned at_barrier;
  std::size_t shared_bytes;
} block;

Context host;
Context* running = nullptr;
std::vector<Context*> idle;
std::uint64_t draws = 0;

unsigned draw() {
  draws = draws * 6364136223846793005U + 1442695040888963407U;  // Knuth's linear congruence
  return draws >> 33;
}

[[noreturn]] void die_in_thread(const char* fault) {
  die(std::string(fault) + " (block " + std::to_string(blockIdx.x) + ", thread " +
      std::to_string(threadIdx.x) + ")");
}

// Puts the threads of the whole block that `wakes` selects in the queue, warp by warp.
template <class Wakes>
void queue_block(const Wakes& wakes) {
  const unsigned warps = blockDim.x / kLanes;
  const unsigned order = draw();
  for (unsigned i = 0; i < warps; ++i) {
    const unsigned warp = ((order & kLanes ? i : warps - i) + order / 64) % warps;
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      const unsigned thread = warp * kLanes + (lane ^ order % kLanes);
      if (wakes(thread)) block.ready.push_back(thread);
    }
  }
}

void open_barrier() {
  block.at_barrier = 0;
  queue_block([](unsigned thread) { return block.waiting[thread] != nullptr; });
}

// Makes the next thread the current one, and gives the fiber that it waits on, if any.
Context* take_next() {
  if (block.ready.empty()) die_in_thread("deadlock: some threads wait for others that have gone another way");
  threadIdx.x = block.ready.pop();
  return std::exchange(block.waiting[threadIdx.x], nullptr);
}

void switch_to(Context* fiber) {
  if (fiber != running) switch_context(std::exchange(running, fiber), fiber);
}

// A fiber's life: it runs threads from their beginning, until the next is one that waits elsewhere.
void run_threads() {
  while (true) {
    block.kernel.call(block.kernel.arguments);
    if (--block.unfinished > 0 && block.at_barrier == block.unfinished) open_barrier();
    if (Context* const next = block.unfinished == 0 ? &host : take_next()) {
      idle.push_back(running);
      switch_to(next);
    }
  }
}

void run_next() {
  Context* next = take_next();
  if (next == nullptr) {
    if (idle.empty()) idle.push_back(new_fiber(run_threads));
    next = idle.back();
    idle.pop_back();
  }
  switch_to(next);
}

}  // namespace

void run_grid(unsigned blocks, int threads, Kernel kernel) {
  if (threads <= 0 || threads > int{kMostThreads} || threads % kLanes != 0)
    die("a block of " + std::to_string(threads) + " threads");
  draws += settings().seed;
  gridDim.x = blocks;
  blockDim.x = threads;
  block.kernel = kernel;
  running = &host;
  std::uint64_t stride = draw();
  while (std::gcd(stride, std::uint64_t{blocks}) != 1) ++stride;
  const unsigned first = draw();
  for (unsigned i = 0; i < blocks; ++i) {
    blockIdx.x = (first + i * stride) % blocks;
    block.unfinished = threads;
    block.shared_bytes = 0;
    queue_block([](unsigned /*thread*/) { return true; });
    run_next();
  }
}

void meet_warp(void* mine, void (*complete)(const Operands&)) {
  const unsigned thread = threadIdx.x;
  Warp& warp = block.warps[thread / kLanes];
  if (warp.arrived > 0 && warp.complete != complete) die_in_thread("a warp's lanes meet in different calls");
  warp.complete = complete;
  warp.operands[thread % kLanes] = mine;
  block.waiting[thread] = running;
  if (++warp.arrived == kLanes) {
    warp.arrived = 0;
    complete(warp.operands);
    const unsigned first = thread / kLanes * kLanes + draw() % kLanes;
    for (unsigned lane = 0; lane < kLanes; ++lane) block.ready.push_front(first ^ lane);
  }
  run_next();
}

void meet_block() {
  block.waiting[threadIdx.x] = running;
  if (++block.at_barrier == block.unfinished) open_barrier();
  run_next();
}

void give_way() {
  if (draw() % 4 != 0) return;
  block.waiting[threadIdx.x] = running;
  block.ready.push_back(threadIdx.x);
  run_next();
}

void* shared_memory(std::size_t bytes) {
  constexpr std::size_t kWholePages = 64 << 10;
  static std::byte* const end = map_between_fences(kWholePages) + kWholePages;
  bytes = (bytes + 15) / 16 * 16;
  if (block.shared_bytes == 0) poison(end - bytes, bytes);
  if (block.shared_bytes != 0 && block.shared_bytes != bytes) die_in_thread("two objects in shared memory");
  block.shared_bytes = bytes;
  return end - bytes;
}

}  // namespace trivet::emulator
