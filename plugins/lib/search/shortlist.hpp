// The k best neighbours found so far for each of some queries: the top-k selection of a search.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "plugins/lib/base/buffer.hpp"
#include "trivet/declaration.hpp"

namespace trivet::kernels {

// Both fields compare as integers: doubles that are not negative have the order of their bits.
struct Neighbor {
  std::int64_t reduced_bits;
  std::int64_t tag;  // the row, above the site

  static Neighbor at(double reduced, std::int32_t row, std::int32_t site) {
    return {std::bit_cast<std::int64_t>(reduced), tag_of(row, site)};
  }
  // An empty place, which every row within `limit` precedes.
  static Neighbor none(double limit = kInfinity) { return at(limit + 0.0, INT32_MAX, -1); }
  static std::int64_t tag_of(std::int32_t row, std::int32_t site) {
    return (std::int64_t{row} << 32) | static_cast<std::uint32_t>(site);
  }

  [[nodiscard]] double reduced() const { return std::bit_cast<double>(reduced_bits); }
  [[nodiscard]] std::int32_t row() const { return static_cast<std::int32_t>(tag >> 32); }
  [[nodiscard]] std::int32_t site() const { return static_cast<std::int32_t>(tag); }
  [[nodiscard]] bool is_none() const { return row() == INT32_MAX; }

  // By reduced distance, then by row, without a branch.
  bool operator<(const Neighbor& other) const {
    return reduced_bits - (tag < other.tag) < other.reduced_bits;
  }
};

// Sorts lists with few branches that depend on them. It serves one worker, and has a cache line to itself.
class alignas(64) NeighborSorter {
 public:
  // It may reorder the list. The result lasts until the next call.
  std::span<const Neighbor> sort(std::span<Neighbor> list);

 private:
  Buffer<Neighbor> sorted_;
  Buffer<std::uint32_t> counts_;
};

// A short list is kept in order, and takes a neighbour in one sweep with no branch. A long one only collects
// them, and is pruned whenever it has grown by half: that costs a few steps for each, where a heap costs
// log k mispredicted ones.
class Shortlists {
 public:
  // Each must be cleared before its first use.
  Shortlists(Index queries, Index k);

  void clear(Index query, double limit = kInfinity) {
    states_[query] = {Neighbor::none(limit), 0, k_};
    if (is_sorted()) std::fill_n(&places_[query * k_], k_, Neighbor::none(limit));
  }

  // No greater reduced distance is among the k best.
  [[nodiscard]] double bound(Index query) const { return states_[query].worst.reduced(); }

  void offer(Index query, const Neighbor neighbor) {
    State& state = states_[query];
    if (!(neighbor < state.worst)) return;
    Neighbor* places = &places_[query * capacity_];
    if (!is_sorted()) {
      places[state.count] = neighbor;
      if (++state.count == state.due) prune(query);
      return;
    }
    Index place = 0;
    for (Index i = 1, k = k_; i < k; ++i) {  // the worst is first
      const Index moves = neighbor < places[i];
      places[i - 1] = places[i - 1 + moves];
      place += moves;
    }
    places[place] = neighbor;
    state.worst = places[0];
  }

  // Writes the k best in order, and empty places last.
  void write(Index query, Neighbor* found);

 private:
  static constexpr Index kMostSorted = 24;

  struct State {
    Neighbor worst;  // only what precedes it is taken
    Index count;     // of a long list
    Index due;       // the count at which that is pruned
  };

  [[nodiscard]] bool is_sorted() const { return k_ <= kMostSorted; }
  void prune(Index query);

  Index k_;
  Index capacity_;
  Buffer<Neighbor> places_;
  Buffer<State> states_;
  Buffer<std::uint32_t> counts_;  // of prune()
  NeighborSorter sorter_;
};

}  // namespace trivet::kernels
