// A large array that starts unwritten.
#pragma once

#include <sys/mman.h>

#include <cstdlib>
#include <memory>
#include <new>
#include <span>
#include <type_traits>

#include "trivet/error.hpp"

namespace trivet::kernels {

// Unlike a vector, it leaves the first touch of each page to the workers that fill it, and it asks for huge
// pages, which spare most page faults and TLB misses. Its first item starts a cache line.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index size) : size_(size) {
    const std::size_t bytes = size * sizeof(T);
    const std::size_t alignment = bytes < kHugePage ? kCacheLine : kHugePage;
    const std::size_t whole = (bytes / alignment + 1) * alignment;
    items_.reset(static_cast<T*>(std::aligned_alloc(alignment, whole)));
    if (items_ == nullptr) throw std::bad_alloc();
    if (alignment == kHugePage) madvise(items_.get(), whole, MADV_HUGEPAGE);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() { return items_.get(); }
  [[nodiscard]] const T* data() const { return items_.get(); }
  [[nodiscard]] std::span<T> span() { return {data(), static_cast<std::size_t>(size_)}; }
  [[nodiscard]] std::span<const T> span() const { return {data(), static_cast<std::size_t>(size_)}; }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }

 private:
  static constexpr std::size_t kCacheLine = 64;
  static constexpr std::size_t kHugePage = std::size_t{2} << 20;
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };

  std::unique_ptr<T, Free> items_;
  Index size_ = 0;
};

}  // namespace trivet::kernels
