// The search of a part of the spectrum, on one rank. It cuts that part into slices by counts, and runs
// Lanczos in each until the values found are as many as were counted (Grimes, Lewis and Simon 1994).
#pragma once

#include <array>
#include <cmath>
#include <string>

#include "plugins/eigen/interior/counts.hpp"
#include "plugins/eigen/interior/shifted_lanczos.hpp"

namespace trivet::eigen {

// Orders values by their distance from a point, which is infinite for the smallest and the largest.
struct Anchor {
  double point = 0;

  // Up to a constant.
  [[nodiscard]] double distance(double value) const {
    return std::isinf(point) ? (point < 0 ? value : -value) : std::abs(value - point);
  }
};

class SpectrumSearch {
 public:
  SpectrumSearch(const Context& context, ShiftedPencil& pencil);

  [[nodiscard]] FoundPairs& found() { return found_; }
  [[nodiscard]] Counts& counts() { return counts_; }
  [[nodiscard]] const std::vector<double>& history() const { return steps_.history; }
  [[nodiscard]] int run_size() const { return run_size_; }

  // Sizes the runs to the memory that so many pairs leave. Throws Failure, which names `purpose`, if they do
  // not fit.
  void reserve(Index pairs, const std::string& purpose);

  // Finds every value in the window, and maybe others. The ends move outwards where a value is too near for a
  // count.
  void find_all(Window& window);

  // The `count` values nearest the anchor, ascending, or all if there are fewer. Counts confirm them if
  // `checked`, and else only if one run cannot vouch for them.
  std::vector<FoundPair> find_nearest(const Anchor& anchor, int count, bool checked);

 private:
  // An end of the window, and where its count could be taken.
  struct Edge {
    double wanted = std::numeric_limits<double>::quiet_NaN();
    double counted = 0;
  };

  Count count_at(double shift, Direction direction);
  bool search_from_anchor(int count);
  [[nodiscard]] std::vector<FoundPair> nearest_found(int count) const;
  void forget_infinite_values();
  void forget_surplus(int count);
  [[nodiscard]] Window window_within(int count) const;
  [[nodiscard]] double clear_of_values(double shift, Direction direction, double coarseness = 1) const;
  double count_beside(double shift, Direction direction);
  bool advance(const Window& wanted, Direction edge_moves);
  [[nodiscard]] std::optional<Slice> first_open_slice(const Window& window) const;
  void bound(const Slice& slice);
  Count count_horizon(Direction direction);
  void split_and_search(const Slice& slice);
  double choose_shift(const Slice& slice);
  bool search(Goal goal);
  void doubt(const Slice& slice);

  Call call_;
  ShiftedPencil& pencil_;
  FoundPairs found_;
  Counts counts_;
  Steps steps_;
  Anchor anchor_;
  int run_size_ = 1;   // the most values that one run seeks
  double origin_ = 0;  // the first shift of a search for the nearest
  std::array<Edge, 2> edges_;
  std::vector<Hint> hints_;  // of the latest run
  int fruitless_ = 0;        // searches in a row that found nothing
  int idle_ = 0;             // factors since a pair was found
};

}  // namespace trivet::eigen
