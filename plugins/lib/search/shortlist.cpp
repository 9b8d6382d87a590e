#include "plugins/lib/search/shortlist.hpp"

#include <array>
#include <utility>

namespace trivet::kernels {
namespace {

// Divides the range of some neighbours' reduced distances evenly. A greater reduced distance never has a
// lower bin.
class Bins {
 public:
  Bins(std::span<const Neighbor> neighbors, Index count) {
    std::int64_t low = INT64_MAX;
    std::int64_t high = 0;
    for (const Neighbor& neighbor : neighbors) {
      low = std::min(low, neighbor.reduced_bits);
      high = std::max(high, neighbor.reduced_bits);
    }
    low_ = std::bit_cast<double>(low);
    scale_ = (static_cast<double>(count) - 0.5) / (std::bit_cast<double>(high) - low_);
  }

  // False if the reduced distances are all alike, or if some are infinite.
  [[nodiscard]] bool part_them() const { return scale_ > 0 && scale_ < kInfinity; }
  Index operator()(const Neighbor& neighbor) const {
    return static_cast<Index>((neighbor.reduced() - low_) * scale_);
  }

 private:
  double low_;
  double scale_;
};

void insertion_sort(std::span<Neighbor> neighbors) {
  for (std::size_t i = 1; i < neighbors.size(); ++i) {
    if (neighbors[i - 1].reduced_bits < neighbors[i].reduced_bits) continue;
    const Neighbor moving = neighbors[i];
    std::size_t place = i;
    for (; place > 0 && moving < neighbors[place - 1]; --place) neighbors[place] = neighbors[place - 1];
    neighbors[place] = moving;
  }
}

// Puts up to kMost neighbours nearly in order, by counting those before each. A key is the leading bits of a
// reduced distance, and then a place, so that no two are equal.
template <std::int32_t kMost>
void place_by_rank(std::span<const Neighbor> list, std::span<Neighbor> sorted) {
  using Lanes [[gnu::vector_size(16)]] = std::int32_t;  // the width that every processor has
  std::array<std::int32_t, kMost> keys{};
  for (std::int32_t i = 0; i < std::ssize(list); ++i)
    keys[i] = (static_cast<std::int32_t>(list[i].reduced_bits >> 32) & -kMost) | i;
  const auto in_lanes = std::bit_cast<std::array<Lanes, kMost / 4>>(keys);
  std::array<Lanes, kMost / 4> before{};
  for (const std::int32_t key : std::span(keys).first(list.size())) {
    for (std::size_t v = 0; v < before.size(); ++v) before[v] -= key < in_lanes[v];  // true is -1
  }
  const auto ranks = std::bit_cast<std::array<std::int32_t, kMost>>(before);
  for (std::size_t i = 0; i < list.size(); ++i) sorted[ranks[i]] = list[i];
}

// The same for a longer list. With more bins than neighbours, most are in order once they are in their bins.
void place_by_bin(std::span<const Neighbor> list, const Bins& bin, std::span<std::uint32_t> counts,
                  std::span<Neighbor> sorted) {
  constexpr Index kMostInserted = 16;
  std::ranges::fill(counts, 0);
  for (const Neighbor& neighbor : list) ++counts[bin(neighbor)];
  std::uint32_t fullest = 0;
  for (std::uint32_t b = 0, place = 0; b < counts.size(); ++b) {
    fullest = std::max(fullest, counts[b]);
    place += std::exchange(counts[b], place);
  }
  for (const Neighbor& neighbor : list) sorted[counts[bin(neighbor)]++] = neighbor;
  for (Index b = 0, begin = 0; fullest > kMostInserted && b < std::ssize(counts); begin = counts[b++]) {
    if (counts[b] - begin > kMostInserted) std::sort(sorted.begin() + begin, sorted.begin() + counts[b]);
  }
}

}  // namespace

std::span<const Neighbor> NeighborSorter::sort(std::span<Neighbor> list) {
  constexpr std::int32_t kMostRanked = 32;
  const Index size = std::ssize(list);
  if (size > sorted_.size()) {
    sorted_ = Buffer<Neighbor>(size + size / 4);
    counts_ = Buffer<std::uint32_t>(2 * sorted_.size());
  }
  const std::span<Neighbor> sorted = sorted_.span().first(size);
  if (size <= kMostRanked) {
    size <= kMostRanked / 2 ? place_by_rank<kMostRanked / 2>(list, sorted)
                            : place_by_rank<kMostRanked>(list, sorted);
  } else if (const Bins bin(list, 2 * size); bin.part_them()) {
    place_by_bin(list, bin, counts_.span().first(2 * size), sorted);
  } else {
    std::sort(list.begin(), list.end());
    return list;
  }
  insertion_sort(sorted);
  return sorted;
}

Shortlists::Shortlists(Index queries, Index k)
    : k_(k), capacity_(is_sorted() ? k : k + k / 2), places_(queries * capacity_), states_(queries) {
  if (!is_sorted()) counts_ = Buffer<std::uint32_t>(capacity_ / 2);
}

// Keeps the bins up to the one that holds the k-th best. Only where that is crowded does it select exactly.
void Shortlists::prune(Index query) {
  State& state = states_[query];
  std::span<Neighbor> list(&places_[query * capacity_], state.count);
  const Index bin_count = state.count / 2;
  if (const Bins bin(list, bin_count); bin.part_them()) {
    std::fill_n(counts_.data(), bin_count, 0);
    for (const Neighbor& neighbor : list) ++counts_[bin(neighbor)];
    Index last = 0;
    for (Index within = counts_[0]; within < k_;) within += counts_[++last];
    std::size_t kept = 0;
    for (const Neighbor neighbor : list) {
      list[kept] = neighbor;
      kept += bin(neighbor) <= last;
    }
    list = list.first(kept);
  }
  if (std::ssize(list) > (k_ + capacity_) / 2) {
    std::nth_element(list.begin(), list.begin() + k_, list.end());
    list = list.first(k_);
  }
  std::int64_t widest = 0;
  for (const Neighbor& neighbor : list) widest = std::max(widest, neighbor.reduced_bits);
  state = {Neighbor::none(std::bit_cast<double>(widest)), std::ssize(list), capacity_};
}

void Shortlists::write(Index query, Neighbor* found) {
  Neighbor* places = &places_[query * capacity_];
  if (is_sorted()) {
    std::reverse_copy(places, places + k_, found);
    return;
  }
  const std::span<const Neighbor> sorted = sorter_.sort({places, places + states_[query].count});
  const Index count = std::min(k_, std::ssize(sorted));
  std::fill(std::copy_n(sorted.begin(), count, found), found + k_, Neighbor::none());
}

}  // namespace trivet::kernels
