// The device that a call runs on: its parallel loop, and an accelerator's stream and memory.
#pragma once

#include <algorithm>
#include <atomic>
#include <exception>
#include <string>

#include "trivet/error.hpp"

namespace trivet {

// The indices from `begin` up to, and without, `end`.
struct Range {
  Index begin = 0;
  Index end = 0;
  [[nodiscard]] Index size() const { return end - begin; }
};

class Device {
 public:
  explicit Device(const trivet_device& device) : device_(&device) {}

  [[nodiscard]] int workers() const { return device_->workers; }
  [[nodiscard]] const trivet_device& raw() const { return *device_; }

  // Calls body(index, worker) for each index in [0, count), handed out one by one. Loops do not nest.
  // The first exception skips the indices not yet begun, and is thrown again here.
  template <class Body>
  void for_each(Index count, const Body& body) const {
    if (count == 1) {
      body(Index{0}, 0);
      return;
    }
    struct Loop {
      const Body& body;
      std::atomic<bool> failed = false;
      std::exception_ptr error;
    } loop{body};
    const auto run = [](void* context, Index index, std::int32_t worker) {
      auto& state = *static_cast<Loop*>(context);
      if (state.failed.load(std::memory_order_relaxed)) return;
      try {
        state.body(index, worker);
      } catch (...) {
        if (!state.failed.exchange(true)) state.error = std::current_exception();
      }
    };
    if (count > 0) device_->parallel_for(device_->self, count, run, &loop);
    if (loop.error) std::rethrow_exception(loop.error);
  }

  // Calls body(range, worker) on pieces of `grain` indices. The pieces do not depend on the device.
  template <class Body>
  void for_ranges(Index count, Index grain, const Body& body) const {
    for_each((count + grain - 1) / grain, [&](Index piece, int worker) {
      body(Range{piece * grain, std::min(count, (piece + 1) * grain)}, worker);
    });
  }

  // Throws DeviceUnfit if an accelerator is full.
  template <Lazy = 0>
  [[nodiscard]] void* allocate(Index bytes) const {
    void* memory = device_->allocate(device_->self, std::max<Index>(bytes, 1));
    if (memory != nullptr) return memory;
    const std::string message =
        std::string(device_->description) + " has no room for " + std::to_string(bytes) + " more bytes";
    if (device_->ordinal >= 0) throw DeviceUnfit(message);
    throw Failure(message);
  }
  void deallocate(void* memory) const { device_->deallocate(device_->self, memory); }
  // Gives back what the allocator keeps for reuse, and returns an accelerator's free bytes.
  Index trim() const {
    const bool can = TRIVET_HAS(device_, trim) && device_->trim != nullptr;
    return can ? device_->trim(device_->self) : device_->memory_bytes;
  }

 private:
  const trivet_device* device_;
};

}  // namespace trivet
