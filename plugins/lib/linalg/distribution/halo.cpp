#include "plugins/lib/linalg/distribution/halo.hpp"

#include <atomic>
#include <cstddef>

namespace trivet::linalg {

Halo::Halo(RankRanges ranges, std::vector<std::int32_t> ghosts)
    : ranges_(std::move(ranges)), ghosts_{std::move(ghosts), std::vector<Index>(ranks().ranks())} {
  int owner = 0;
  for (const std::int32_t number : ghosts_.rows) {
    while (number >= ranges_.of(owner).end) ++owner;
    ++ghosts_.counts[owner];
  }
  border_.counts = ranks().announce(ghosts_.counts);
  border_.rows.resize(std::reduce(border_.counts.begin(), border_.counts.end()));
  ranks().exchange<std::int32_t>(ghosts_.rows, ghosts_.counts, border_.rows, border_.counts);
  for (std::int32_t& row : border_.rows) row -= static_cast<std::int32_t>(ranges_.mine().begin);
}

void Halo::exchange_bytes(const void* border, void* ghosts, Index row_bytes) const {
  const auto bytes = [row_bytes](std::vector<Index> counts) {
    for (Index& count : counts) count *= row_bytes;
    return counts;
  };
  ranks().exchange<std::byte>(
      {static_cast<const std::byte*>(border), border_.rows.size() * row_bytes}, bytes(border_.counts),
      {static_cast<std::byte*>(ghosts), ghosts_.rows.size() * row_bytes}, bytes(ghosts_.counts));
}

Halo localise(const Device& device, RankRanges ranges, std::initializer_list<std::span<std::int32_t>> lists) {
  const auto for_numbers = [&](const auto& body) {
    constexpr Index kGrain = 1 << 16;
    for (const std::span<std::int32_t> list : lists) {
      device.for_ranges(std::ssize(list), kGrain, [&](Range range, int /*worker*/) {
        for (std::int32_t& number : list.subspan(range.begin, range.size())) body(number);
      });
    }
  };
  const Range mine = ranges.mine();
  RawVector<std::int32_t> places(ranges.total(), 0);
  for_numbers([mine, marks = places.data()](std::int32_t number) {
    if (number < mine.begin || number >= mine.end) {
      std::atomic_ref(marks[number]).store(1, std::memory_order_relaxed);
    }
  });
  std::vector<std::int32_t> ghosts;
  for (std::int32_t number = 0; number < ranges.total(); ++number) {
    const bool ghost = places[number] != 0;
    places[number] =
        static_cast<std::int32_t>(ghost ? mine.size() + std::ssize(ghosts) : number - mine.begin);
    if (ghost) ghosts.push_back(number);
  }
  for_numbers([&](std::int32_t& number) { number = places[number]; });
  return {std::move(ranges), std::move(ghosts)};
}

}  // namespace trivet::linalg
