// The best neighbours found so far for one query.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "trivet/declaration.hpp"

namespace trivet::kernels {

// Both fields compare as integers: doubles that are not negative have the order of their bits.
struct Neighbor {
  std::int64_t gap_bits;
  std::int64_t tag;  // the row, above the site

  static Neighbor at(double gap, std::int32_t row, std::int32_t site) {
    return {std::bit_cast<std::int64_t>(gap), tag_of(row, site)};
  }
  // An empty place, which every row within `limit` precedes.
  static Neighbor none(double limit = kInfinity) { return at(limit + 0.0, INT32_MAX, -1); }
  static std::int64_t tag_of(std::int32_t row, std::int32_t site) {
    return (std::int64_t{row} << 32) | static_cast<std::uint32_t>(site);
  }

  [[nodiscard]] double gap() const { return std::bit_cast<double>(gap_bits); }
  [[nodiscard]] std::int32_t row() const { return static_cast<std::int32_t>(tag >> 32); }
  [[nodiscard]] std::int32_t site() const { return static_cast<std::int32_t>(tag); }
  [[nodiscard]] bool is_none() const { return row() == INT32_MAX; }

  // By gap, then by row, without a branch.
  bool operator<(const Neighbor& other) const { return gap_bits - (tag < other.tag) < other.gap_bits; }
};

// A heap with the worst on top, in storage that it borrows. It is always full, at first of empty places.
class Shortlist {
 public:
  explicit Shortlist(std::span<Neighbor> places) : places_(places) {}

  void clear(double limit = kInfinity) const { std::ranges::fill(places_, Neighbor::none(limit)); }
  [[nodiscard]] const Neighbor& worst() const { return places_.front(); }

  // Takes the place of the worst, if it is better.
  bool offer(const Neighbor& neighbor) const {
    if (!(neighbor < worst())) return false;
    if (places_.size() <= kMostSorted) {
      insert_in_order(neighbor);
    } else {
      sift_down(neighbor);
    }
    return true;
  }

  // Ends the heap, and leaves the best first.
  void sort() const {
    if (places_.size() <= kMostSorted) {
      std::ranges::reverse(places_);
    } else {
      std::sort(places_.begin(), places_.end());
    }
  }

 private:
  // A short heap is kept in order: a sweep with no branch costs less than the few mispredicted steps of a
  // sift.
  static constexpr std::size_t kMostSorted = 16;

  void insert_in_order(const Neighbor neighbor) const {
    std::size_t place = 0;
    for (std::size_t i = 1; i < places_.size(); ++i) {
      const std::size_t moves = neighbor < places_[i];
      places_[i - 1] = places_[i - 1 + moves];
      place += moves;
    }
    places_[place] = neighbor;
  }

  void sift_down(const Neighbor neighbor) const {
    const std::size_t last = places_.size() - 1;
    std::size_t hole = 0;
    for (std::size_t child = 1; child <= last; child = 2 * hole + 1) {
      child += places_[child] < places_[std::min(child + 1, last)];
      if (!(neighbor < places_[child])) break;
      places_[hole] = places_[child];
      hole = child;
    }
    places_[hole] = neighbor;
  }

  std::span<Neighbor> places_;
};

}  // namespace trivet::kernels
