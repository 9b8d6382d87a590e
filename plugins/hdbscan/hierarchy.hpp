// The dendrogram of the rows under mutual reachability: all of HDBSCAN that `min_cluster_size` and the choice
// of clusters leave as it is.
//
//   core(a)            = the distance from a to its min_samples-th nearest row, itself the first
//   reachability(a, b) = max(core(a), core(b), distance(a, b))
#pragma once

#include <optional>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hdbscan {

// SciPy's linkage matrix, with heights that never fall. Row i makes node leaves() + i.
class Linkage {
 public:
  static constexpr Index kColumns = 4;

  explicit Linkage(Index leaves = 1) : cells_(kColumns * (leaves - 1)) {}

  [[nodiscard]] Index merges() const { return cells_.size() / kColumns; }
  [[nodiscard]] Index leaves() const { return merges() + 1; }
  [[nodiscard]] Index left(Index merge) const { return static_cast<Index>(cells_[kColumns * merge]); }
  [[nodiscard]] Index right(Index merge) const { return static_cast<Index>(cells_[kColumns * merge + 1]); }
  [[nodiscard]] double height(Index merge) const { return cells_[kColumns * merge + 2]; }
  [[nodiscard]] std::int32_t size(Index merge) const {
    return static_cast<std::int32_t>(cells_[kColumns * merge + 3]);
  }
  [[nodiscard]] std::span<double> cells() { return cells_.span(); }
  [[nodiscard]] std::span<const double> cells() const { return cells_.span(); }

 private:
  kernels::Buffer<double> cells_;
};

struct Hierarchy {
  Linkage linkage;
  RawVector<double> core_distances;             // empty if a saved tree came without them
  std::optional<kernels::PairDistances> pairs;  // none if it came without its rows
};

// From the call's `tree`, checked, or else from its `points` or `distances`. Every rank gets all of it.
Hierarchy find_hierarchy(const Call& call, const kernels::SearchEngine& engine, Index min_samples);

}  // namespace trivet::hdbscan
