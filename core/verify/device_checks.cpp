// The checks of a device and of a transport.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstring>
#include <future>
#include <numeric>
#include <thread>

#include "core/base/wording.hpp"
#include "core/verify/checks.hpp"
#include "core/verify/child.hpp"

namespace trivet::verify {
namespace {

// Notes what a parallel loop does with its bodies.
class LoopRecord {
 public:
  LoopRecord(Index count, int workers) : calls_(count), busy_(workers) {}

  static void body(void* self, Index index, std::int32_t worker) {
    static_cast<LoopRecord*>(self)->enter(index, worker);
  }

  void judge() const {
    if (fault_ != nullptr) throw Failure(fault_.load());
    for (Index index = 0; index < std::ssize(calls_); ++index) {
      if (calls_[index] != 1)
        throw Failure(fmt::format("it returns with index {} run {} times", index, calls_[index].load()));
    }
  }

 private:
  // So many bodies take a nap, in which other workers surely run.
  static constexpr Index kNappers = 8;

  void enter(Index index, int worker) {
    if (index < 0 || index >= std::ssize(calls_)) {
      fault_ = "it gives an index outside the loop";
    } else if (worker < 0 || worker >= std::ssize(busy_)) {
      fault_ = "it gives a worker number outside its workers";
    } else {
      if (busy_[worker].exchange(true)) fault_ = "it gives two running bodies the same worker number";
      if (index < kNappers) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      ++calls_[index];
      busy_[worker] = false;
    }
  }

  std::vector<std::atomic<int>> calls_;
  std::vector<std::atomic<bool>> busy_;
  std::atomic<const char*> fault_ = nullptr;
};

void try_loop(const trivet_device& device, Index count) {
  LoopRecord record(count, device.workers);
  device.parallel_for(device.self, count, LoopRecord::body, &record);
  record.judge();
}

void expect_exchange(trivet_status status, bool right) {
  if (status != TRIVET_OK) throw Failure("it fails");
  if (!right) throw Failure("it delivers other data than was sent");
}

}  // namespace

std::shared_ptr<const trivet_device> open_device(core::Catalog& catalog, const std::string& backend,
                                                 int threads) {
  announce("opening " + backend);
  try {
    const core::BackendPlugin& plugin = catalog.backend(backend);
    if (plugin.count_devices() < 1) throw BadInput("it has no device");
    return plugin.open(0, threads);
  } catch (const BadInput& unusable) {
    throw NotChecked(fmt::format("{} is unusable here: {}", backend, unusable.what()));
  }
}

std::string check_backend(const Subject& subject) {
  const trivet_backend& backend = subject.catalog.backend(subject.backend).abi;
  if (backend.name == nullptr || backend.name != subject.backend)
    throw Failure(fmt::format("it does not declare the name \"{}\", which its file has", subject.backend));
  if (!(backend.start_seconds >= 0)) throw Failure("its start_seconds is negative, or not a number");
  return "";
}

std::string check_loop(const Subject& subject) {
  constexpr Index kLongLoop = 10'007;
  for (const int threads : {1, kThreads}) {
    const auto device = open_device(subject.catalog, subject.backend, threads);
    if (device->description == nullptr || device->workers < 1 || device->parallel_for == nullptr)
      throw Failure("the device lacks a description, workers or a loop");
    for (const Index count : {Index{0}, Index{1}, Index{2}, Index{kThreads + 1}, kLongLoop}) {
      announce(fmt::format("a loop of {} on {}", count, core::counted(threads, "thread")));
      try_loop(*device, count);
    }
    announce("two loops at once");
    std::future<void> beside = std::async(std::launch::async, [&] { try_loop(*device, kLongLoop); });
    try_loop(*device, kLongLoop);
    beside.get();
  }
  return "";
}

std::string check_memory(const Subject& subject) {
  constexpr std::uintptr_t kAlignment = 64;
  constexpr Index kMoreThanAnyMachine = Index{1} << 60;
  const auto device = open_device(subject.catalog, subject.backend);
  if (device->allocate == nullptr || device->deallocate == nullptr) throw Failure("it lacks an allocator");
  std::vector<void*> held;
  for (const Index bytes : {1, 24, 100, 1000, 65'537}) {
    announce("allocating " + core::counted(bytes, "byte"));
    void* memory = held.emplace_back(device->allocate(device->self, bytes));
    if (memory == nullptr) throw Failure("it has no room");
    if (reinterpret_cast<std::uintptr_t>(memory) % kAlignment != 0)
      throw Failure("the memory is not 64-byte aligned");
    if (subject.catalog.backend(subject.backend).abi.host_memory != 0) std::memset(memory, 0, bytes);
  }
  announce("freeing");
  for (void* memory : held) device->deallocate(device->self, memory);
  announce("allocating more than there is");
  if (device->allocate(device->self, kMoreThanAnyMachine) != nullptr) throw Failure("it does not give NULL");
  return "";
}

// Each rank sends its own number.
std::string check_exchanges(const Subject& subject) {
  const std::shared_ptr<const trivet_communicator> world = core::open_transport(subject.file);
  if (world->rank < 0 || world->rank >= world->ranks || world->local_rank < 0 ||
      world->local_rank >= world->local_ranks)
    throw Failure("its rank lies outside its ranks");
  const std::vector<Index> sizes(world->ranks, sizeof(Index));
  const std::vector<Index> mine(world->ranks, world->rank);
  std::vector<Index> expected(world->ranks);
  std::iota(expected.begin(), expected.end(), 0);

  announce("broadcast");
  Index number = world->rank;
  trivet_status status = world->broadcast(world->self, &number, sizeof number, world->ranks - 1);
  expect_exchange(status, number == world->ranks - 1);

  announce("all_gather");
  std::vector<Index> received(world->ranks, -1);
  status = world->all_gather(world->self, mine.data(), received.data(), sizes.data());
  expect_exchange(status, received == expected);

  announce("all_to_all");
  std::ranges::fill(received, -1);
  status = world->all_to_all(world->self, mine.data(), sizes.data(), received.data(), sizes.data());
  expect_exchange(status, received == expected);
  return "on " + core::counted(world->ranks, "rank");
}

}  // namespace trivet::verify
