// Hands out the rows of any Points as contiguous cells, in place where they are stored so.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

// T is float if the points are float32, and else double. It serves one thread.
template <class T>
class RowReader {
 public:
  explicit RowReader(const Points& points)
      : points_(points), stored_(points.stored()), computed_(points.is_computed() ? points.columns() : 0) {}

  // The cells last until the next call.
  const T* operator()(Index row) {
    if constexpr (std::is_same_v<T, double>) {
      if (!computed_.empty()) {
        points_.read(row, computed_.data());
        return computed_.data();
      }
    }
    return stored_.row<T>(stored_.source(row));
  }

 private:
  const Points& points_;
  StoredRows stored_;
  std::vector<double> computed_;
};

// Calls `use` with the RowReader that suits the points.
template <class Use>
decltype(auto) with_reader(const Points& points, const Use& use) {
  if (points.is_float32()) return use(RowReader<float>(points));
  return use(RowReader<double>(points));
}

// Asks for the first cache lines of a row; the processor then follows a longer one by itself. Unless it is
// inlined at once, g++ 12 finds that it has no effect, and drops the call.
[[gnu::always_inline]] inline void prefetch_row(const Points& points, Index row) {
  constexpr Index kLine = 64;
  constexpr Index kMostBytes = 8 * kLine;
  const StoredRows& stored = points.stored();
  const Index source = stored.source(row);
  const Index row_bytes = stored.stride * (stored.float32 ? 4 : 8);
  const Index last = std::min(row_bytes, kMostBytes) - 1;
  const char* first = static_cast<const char*>(stored.cells) + source * row_bytes;
  for (Index byte = 0; byte < last; byte += kLine) __builtin_prefetch(first + byte);
  __builtin_prefetch(first + last);
  if (stored.lengths != nullptr) __builtin_prefetch(stored.lengths + source);
}

}  // namespace trivet::kernels
