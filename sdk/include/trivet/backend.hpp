// Turns a C++ class into a device plugin:
//
//   class Pool : public trivet::OpenDevice { ... };
//   TRIVET_BACKEND(Pool)
#pragma once

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "trivet/error.hpp"

#ifdef TRIVET_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace trivet {

// A device in host memory. A subclass gives kName, a constructor from (ordinal, threads) and the loop; an
// accelerator also replaces the other constants, count() and the allocator.
class OpenDevice {
 public:
  static constexpr bool kHostMemory = true;
  static constexpr double kStartSeconds = 0;
  // Throws the reason if there is none.
  static int count() { return 1; }

  OpenDevice(std::string description, int workers) : description_(std::move(description)) {
    abi_ = {.size = sizeof(trivet_device),
            .self = this,
            .description = description_.c_str(),
            .workers = workers,
            .ordinal = -1};
    abi_.parallel_for = [](void* self, Index count, trivet_body body, void* context) {
      static_cast<OpenDevice*>(self)->run_loop(count, body, context);
    };
    abi_.allocate = [](void* self, Index bytes) { return static_cast<OpenDevice*>(self)->allocate(bytes); };
    abi_.deallocate = [](void* self, void* memory) { static_cast<OpenDevice*>(self)->deallocate(memory); };
    abi_.trim = [](void* self) { return static_cast<OpenDevice*>(self)->trim(); };
  }
  OpenDevice(const OpenDevice&) = delete;
  OpenDevice& operator=(const OpenDevice&) = delete;
  virtual ~OpenDevice() = default;

  trivet_device& abi() { return abi_; }

 private:
  static constexpr Index kAlignment = 64;

#ifdef TRIVET_THREAD_SANITIZER
  // ThreadSanitizer cannot see how a threading library forks and joins. So a device is compiled without it,
  // and states the order that a loop promises: each body follows the loop's start, and precedes its end.
  void run_loop(Index count, trivet_body body, void* context) noexcept {
    struct Loop {
      trivet_body body;
      void* context;
      char fork, join;
    } whole{body, context};
    const trivet_body ordered = [](void* self, Index index, std::int32_t worker) {
      Loop& loop = *static_cast<Loop*>(self);
      __tsan_acquire(&loop.fork);
      loop.body(loop.context, index, worker);
      __tsan_release(&loop.join);
    };
    __tsan_release(&whole.fork);
    parallel_for(count, ordered, &whole);
    __tsan_acquire(&whole.join);
  }
#else
  void run_loop(Index count, trivet_body body, void* context) noexcept { parallel_for(count, body, context); }
#endif

  virtual void parallel_for(Index count, trivet_body body, void* context) noexcept = 0;
  virtual void* allocate(Index bytes) noexcept {
    return std::aligned_alloc(kAlignment, (bytes + kAlignment - 1) / kAlignment * kAlignment);
  }
  virtual void deallocate(void* memory) noexcept { std::free(memory); }
  virtual Index trim() noexcept { return abi_.memory_bytes; }

  std::string description_;
  trivet_device abi_{};
};

// Runs `work`, and writes what it throws into `message`.
template <class Work>
trivet_status explained(char* message, std::size_t capacity, const Work& work) noexcept {
  try {
    work();
    return TRIVET_OK;
  } catch (const std::exception& error) {
    std::snprintf(message, capacity, "%s", error.what());
    return TRIVET_FAILED;
  }
}

template <class D>
const trivet_backend* abi_backend() noexcept {
  static const trivet_backend backend{
      .size = sizeof(trivet_backend),
      .name = D::kName,
      .host_memory = D::kHostMemory ? 1 : 0,
      .start_seconds = D::kStartSeconds,
      .count =
          [](std::int32_t* devices, char* message, std::size_t capacity) {
            return explained(message, capacity, [&] { *devices = D::count(); });
          },
      .open =
          [](std::int32_t ordinal, std::int32_t threads, const trivet_device** device, char* message,
             std::size_t capacity) {
            return explained(message, capacity,
                             [&] { *device = &std::make_unique<D>(ordinal, threads).release()->abi(); });
          },
      .close = [](const trivet_device* device) { delete static_cast<OpenDevice*>(device->self); }};
  return &backend;
}

}  // namespace trivet

#define TRIVET_BACKEND(Class)                                                                 \
  const trivet_plugin trivet_plugin_entry{sizeof(trivet_plugin), TRIVET_ABI_VERSION, nullptr, \
                                          trivet::abi_backend<Class>, nullptr};
