#include "plugins/lib/base/radix_sort.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace trivet::kernels {
namespace {

// More buckets than 2^11 write to more cache lines than the first two cache levels serve well.
constexpr int kMostDigitBits = 11;
constexpr Index kItemsPerTask = 1 << 15;
// Comparing so few is quicker than clearing the buckets.
constexpr Index kMostCompared = 128;

void sort_by_digit(const Device& device, const Buffer<KeyedItem>& from, Buffer<KeyedItem>& to, int shift,
                   int bits) {
  const Index buckets = Index{1} << bits;
  const auto digit = [=](KeyedItem item) { return (item.key >> shift) & (buckets - 1); };
  const Index tasks = (from.size() + kItemsPerTask - 1) / kItemsPerTask;
  std::vector<std::int32_t> places(tasks * buckets);
  const auto places_of = [&](Range range) { return &places[range.begin / kItemsPerTask * buckets]; };

  device.for_ranges(from.size(), kItemsPerTask, [&](Range range, int /*worker*/) {
    std::int32_t* counts = places_of(range);
    for (Index i = range.begin; i < range.end; ++i) ++counts[digit(from[i])];
  });
  std::int32_t place = 0;
  for (Index bucket = 0; bucket < buckets; ++bucket) {
    for (Index task = 0; task < tasks; ++task) place += std::exchange(places[task * buckets + bucket], place);
  }
  device.for_ranges(from.size(), kItemsPerTask, [&](Range range, int /*worker*/) {
    std::int32_t* next = places_of(range);
    for (Index i = range.begin; i < range.end; ++i) to[next[digit(from[i])]++] = from[i];
  });
}

}  // namespace

void radix_sort(const Device& device, Buffer<KeyedItem>& items, int key_bits) {
  if (items.size() <= kMostCompared) {
    const auto mask = static_cast<std::uint32_t>((std::uint64_t{1} << key_bits) - 1);
    std::ranges::stable_sort(items.span(), {}, [mask](KeyedItem item) { return item.key & mask; });
    return;
  }
  Buffer<KeyedItem> other(items.size());
  int shift = 0;
  for (int passes = (key_bits + kMostDigitBits - 1) / kMostDigitBits; passes > 0; --passes) {
    const int bits = (key_bits - shift) / passes;
    sort_by_digit(device, items, other, shift, bits);
    std::swap(items, other);
    shift += bits;
  }
}

}  // namespace trivet::kernels
