// Local origins for wide rows that lie in far-apart clusters.
//
// A half resolves 2^-11 of a row's length, which from one origin can be more than a whole cluster is wide. So
// a few rows serve as anchors, and every row is rounded as its offset from the nearest: a query q = a + u,
// and a site p = b + v. Then
//
//   -|q - p|^2 / 2 = u . v - |p - a|^2 / 2 - (|q - b|^2 - |a - b|^2) / 2,
//
// where the tensor cores give u . v, and the other two terms are looked up, by row and anchor.
#pragma once

#include "plugins/lib/search/cuda/tiles/packing.hpp"

namespace trivet::kernels::cuda {

inline constexpr int kMostAnchors = 32;

// Rows as the filter sees them. Both arrays are empty if there are no anchors.
struct AnchoredRows {
  RoundedRows rounded;
  Buffer<Int> nearest;  // by row: its anchor
  Buffer<float> terms;  // by row, then by the other row's anchor
};

class Anchors {
 public:
  // Covers a sample of the sites with balls, greedily. There are no anchors if one ball is enough.
  Anchors(const Gpu& gpu, const Selection& sites);

  [[nodiscard]] int count() const { return static_cast<int>(rows_.size()); }
  [[nodiscard]] double scale() const { return scale_; }
  [[nodiscard]] AnchoredRows round(const Gpu& gpu, Selection rows, int slabs, Operand operand) const;

 private:
  Rows points_;
  Buffer<Int> rows_;
  double scale_;
};

}  // namespace trivet::kernels::cuda
