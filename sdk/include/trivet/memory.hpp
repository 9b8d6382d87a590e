// Host memory for large working arrays.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

namespace trivet {

// Uninitialised, 64-byte aligned, and released with std::free. Throws std::bad_alloc.
inline void* allocate_aligned(std::size_t bytes) {
  // Filling a large array costs more in page faults than in stores, unless its pages are huge.
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool large = bytes >= 2 * kHugePage;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? kHugePage : 64, bytes > 0 ? bytes : 1) != 0) throw std::bad_alloc();
  if (large) madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

template <class T>
struct RawAllocator {
  using value_type = T;
  RawAllocator() = default;
  template <class U>
  explicit RawAllocator(const RawAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_aligned(count * sizeof(T))); }
  void deallocate(T* items, std::size_t /*count*/) { std::free(items); }
  template <class U>
  void construct(U* item) {
    ::new (static_cast<void*>(item)) U;
  }
  bool operator==(const RawAllocator&) const = default;
};

// A vector on allocate_aligned(). RawVector<T>(n) and resize(n) leave numbers uninitialised, so that the
// workers that fill them also take their page faults.
template <class T>
using RawVector = std::vector<T, RawAllocator<T>>;

}  // namespace trivet
