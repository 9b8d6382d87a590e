// A large array that starts unwritten.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <type_traits>

#include "trivet/error.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {

// Its memory is that of a RawVector. It cannot grow or be copied, its size is an Index, and it leaves items
// unwritten even if they have default values, so that the workers that fill it first touch its pages.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  Buffer() = default;
  explicit Buffer(Index size) : items_(static_cast<T*>(allocate_aligned(size * sizeof(T)))), size_(size) {}

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] T* data() { return items_.get(); }
  [[nodiscard]] const T* data() const { return items_.get(); }
  [[nodiscard]] std::span<T> span() { return {data(), static_cast<std::size_t>(size_)}; }
  [[nodiscard]] std::span<const T> span() const { return {data(), static_cast<std::size_t>(size_)}; }
  T& operator[](Index i) { return data()[i]; }
  const T& operator[](Index i) const { return data()[i]; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };

  std::unique_ptr<T, Free> items_;
  Index size_ = 0;
};

}  // namespace trivet::kernels
