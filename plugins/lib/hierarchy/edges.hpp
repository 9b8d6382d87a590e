// Weighted edges between rows. Their order, by (weight, lower row, higher row), is total, which makes the
// minimum spanning tree, and every hierarchy built from it, unique.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/base/radix_sort.hpp"
#include "trivet/memory.hpp"

namespace trivet::hierarchy {

using kernels::collect;
using kernels::for_all;
using kernels::kLightGrain;

struct Edge {
  double weight;     // not negative; a reduced distance, until the results are written
  std::int32_t low;  // rows
  std::int32_t high;

  bool operator<(const Edge& other) const {
    if (weight != other.weight) return weight < other.weight;
    return low != other.low ? low < other.low : high < other.high;
  }
};

using Edges = RawVector<Edge>;

// Doubles that are not negative have the order of their bits. A radix sort on the leading 32 of them, the
// exponent and 21 bits of the fraction, leaves only short runs to be compared in full.
template <std::derived_from<Edge> T>
RawVector<T> sorted_edges(const Device& device, std::span<const T> edges) {
  const Index count = std::ssize(edges);
  kernels::Buffer<kernels::KeyedItem> order(count);
  for_all(device, count, [&](std::int32_t i) {
    order[i] = {static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(edges[i].weight) >> 31), i};
  });
  kernels::radix_sort(device, order, 32);
  RawVector<T> sorted(count);
  for_all(device, count, [&](std::int32_t i) { sorted[i] = edges[order[i].item]; });
  for_all(device, count, [&](std::int32_t begin) {
    if (begin > 0 && order[begin - 1].key == order[begin].key) return;
    Index end = begin + 1;
    while (end < count && order[end].key == order[begin].key) ++end;
    if (end - begin > 1) std::sort(sorted.begin() + begin, sorted.begin() + end);
  });
  return sorted;
}

}  // namespace trivet::hierarchy
