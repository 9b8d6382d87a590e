// The rows of SciPy's linkage matrix, in 20 bytes each. Merge i makes node leaves() + i, and heights never
// fall.
#pragma once

#include "plugins/lib/hierarchy/edges.hpp"
#include "trivet/views.hpp"

namespace trivet::hdbscan {

class Linkage {
 public:
  static constexpr Index kColumns = 4;

  // Of a forest in order, in whose memory it stays.
  Linkage(const Device& device, hierarchy::Edges forest, Index leaves);
  // Throws BadInput, naming the input `tree`, unless the matrix is one.
  Linkage(const Device& device, const Array& matrix);

  [[nodiscard]] Index merges() const { return std::ssize(sizes_); }
  [[nodiscard]] Index leaves() const { return merges() + 1; }
  [[nodiscard]] Index left(Index merge) const { return static_cast<std::uint32_t>(merges_[merge].low); }
  [[nodiscard]] Index right(Index merge) const { return static_cast<std::uint32_t>(merges_[merge].high); }
  [[nodiscard]] double height(Index merge) const { return merges_[merge].weight; }
  [[nodiscard]] std::int32_t size(Index merge) const { return sizes_[merge]; }
  // The exact sum of the heights, but for the infinite ones, at which unlinked parts meet.
  [[nodiscard]] double weight() const { return weight_; }
  void write(const Device& device, std::span<double> matrix) const;

 private:
  void set(Index merge, Index left, Index right, double height, std::int32_t size);

  hierarchy::Edges merges_;  // between nodes, whose numbers take all 32 bits
  RawVector<std::int32_t> sizes_;
  double weight_;
};

}  // namespace trivet::hdbscan
