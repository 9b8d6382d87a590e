// Parallel passes over items that each take little work: a loop, and a filter that keeps order.
#pragma once

#include <cstdint>
#include <vector>

#include "trivet/device.hpp"

namespace trivet::kernels {

// For passes that spend a few nanoseconds on each item.
inline constexpr Index kLightGrain = 1 << 13;

// Calls visit(i) for each i in [0, count).
template <class Visit>
void for_all(const Device& device, Index count, const Visit& visit) {
  device.for_ranges(count, kLightGrain, [&](Range range, int /*worker*/) {
    for (auto i = static_cast<std::int32_t>(range.begin); i < range.end; ++i) visit(i);
  });
}

// Calls emit(i, items) for each i in [0, count), and returns all that the calls appended, in order of i.
template <class T, class Emit>
std::vector<T> collect(const Device& device, Index count, const Emit& emit, Index grain = kLightGrain) {
  std::vector<std::vector<T>> parts((count + grain - 1) / grain);
  device.for_ranges(count, grain, [&](Range range, int /*worker*/) {
    std::vector<T> part;
    for (auto i = static_cast<std::int32_t>(range.begin); i < range.end; ++i) emit(i, part);
    parts[range.begin / grain] = std::move(part);
  });
  std::size_t total = 0;
  for (const std::vector<T>& part : parts) total += part.size();
  std::vector<T> all;
  all.reserve(total);
  for (const std::vector<T>& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

}  // namespace trivet::kernels
