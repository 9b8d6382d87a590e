// The dendrogram of the rows under mutual reachability: all of HDBSCAN that `min_cluster_size` and the choice
// of clusters leave as it is.
//
//   core(a)            = the distance from a to its min_samples-th nearest row, itself the first
//   reachability(a, b) = max(core(a), core(b), distance(a, b))
#pragma once

#include <optional>

#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/hierarchy/edges.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hdbscan {

// The rows of SciPy's linkage matrix, whose heights never fall. Merge i makes node leaves() + i.
class Linkage {
 public:
  static constexpr Index kColumns = 4;

  // Of a forest in order, in whose memory it stays.
  Linkage(hierarchy::Edges forest, Index leaves);
  // Throws BadInput, naming the input `tree`, unless the matrix is one.
  Linkage(const Device& device, const Array& matrix);

  [[nodiscard]] Index merges() const { return std::ssize(sizes_); }
  [[nodiscard]] Index leaves() const { return merges() + 1; }
  [[nodiscard]] Index left(Index merge) const { return static_cast<std::uint32_t>(merges_[merge].low); }
  [[nodiscard]] Index right(Index merge) const { return static_cast<std::uint32_t>(merges_[merge].high); }
  [[nodiscard]] double height(Index merge) const { return merges_[merge].weight; }
  [[nodiscard]] std::int32_t size(Index merge) const { return sizes_[merge]; }
  void write(const Device& device, std::span<double> matrix) const;

 private:
  void set(Index merge, Index left, Index right, double height, std::int32_t size);

  hierarchy::Edges merges_;  // between nodes, whose numbers take all 32 bits
  RawVector<std::int32_t> sizes_;
};

struct Hierarchy {
  Linkage linkage;
  RawVector<double> core_distances;             // empty if a saved tree came without them
  std::optional<kernels::PairDistances> pairs;  // none if it came without its rows
};

// From the call's `tree`, checked, or else from its `points` or `distances`. Every rank gets all of it.
Hierarchy find_hierarchy(const Call& call, const kernels::SearchEngine& engine, Index min_samples);

}  // namespace trivet::hdbscan
