// A parallel sort by the order of edges.
#pragma once

#include <algorithm>
#include <bit>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/hierarchy/edges.hpp"

namespace trivet::single_linkage {

// Doubles that are not negative have the order of their bits. A radix sort on the leading 32 of them, the
// exponent and 21 bits of the fraction, leaves only short runs to be compared in full.
template <std::derived_from<Edge> T>
RawVector<T> sorted_edges(const Device& device, std::span<const T> edges) {
  const Index count = std::ssize(edges);
  kernels::Buffer<kernels::KeyedItem> order(count);
  for_all(device, count, [&](std::int32_t i) {
    order[i] = {static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(edges[i].reduced) >> 31), i};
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

}  // namespace trivet::single_linkage
