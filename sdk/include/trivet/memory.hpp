// Host memory for large working arrays.
#pragma once

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <new>
#include <utility>
#include <vector>

namespace trivet {

inline constexpr std::size_t kHugePageBytes = std::size_t{2} << 20;

// Filling a large array costs more in page faults than in stores, unless its pages are huge. `memory` comes
// from malloc or its kin. The advice covers its whole mapping, which `realloc` can thus still move uncopied.
inline void ask_for_huge_pages(void* memory) {
  const std::size_t bytes = malloc_usable_size(memory);
  if (bytes < kHugePageBytes) return;
  const std::size_t lead = reinterpret_cast<std::uintptr_t>(memory) % sysconf(_SC_PAGESIZE);
  madvise(static_cast<char*>(memory) - lead, bytes + lead, MADV_HUGEPAGE);
}

// Uninitialised, 64-byte aligned, and released with std::free. Throws std::bad_alloc.
inline void* allocate_aligned(std::size_t bytes) {
  const bool large = bytes >= kHugePageBytes;
  void* memory = nullptr;
  if (posix_memalign(&memory, large ? kHugePageBytes : 64, bytes > 0 ? bytes : 1) != 0)
    throw std::bad_alloc();
  if (large) ask_for_huge_pages(memory);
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
