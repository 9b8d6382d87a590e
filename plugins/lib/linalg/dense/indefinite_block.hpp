// Reduces a small dense symmetric block D to signs, by 1 x 1 and 2 x 2 pivots (Bunch and Parlett 1971):
//
//   W'DW = diag(1, ..., 1, -1, ..., -1, C)
//
// C is the Schur complement of the rows that may not be pivots. A 2 x 2 pivot is turned to its principal
// axes, and then counts as two.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugins/lib/linalg/dense/block.hpp"
#include "trivet/error.hpp"

namespace trivet::linalg {

class IndefiniteBlock {
 public:
  struct Pivot {
    int row = 0;             // of D
    int partner = 0;         // the other row of a 2 x 2 pivot, or the same
    double value = 0;        // before it was scaled to its sign
    double beside = 0;       // the largest cell of its column of L in the rows that may not be pivots
    bool perturbed = false;  // it was too small to have a sign, in a matrix whose cells are at most about 1
  };

  // Reads the lower triangle of `block`, and writes W to `transform`. `barred` marks the rows of C.
  void reduce(const double* block, std::span<const std::uint8_t> barred, double* transform);

  // In the order of W's columns.
  [[nodiscard]] std::span<const Pivot> pivots() const { return pivots_; }
  [[nodiscard]] DenseMatrix complement() const;

 private:
  // Row i holds that of D, and then that of the identity, under the same eliminations.
  double* row(Index i) { return &cells_[2 * width_ * i]; }
  void load(const double* block, std::span<const std::uint8_t> barred);
  Index choose_pivot(Index k);
  void swap(Index k, Index one, Index other);
  void rotate(Index k);
  void eliminate(Index k, Index count);
  void store(double* transform);

  Index width_ = 0;
  Index allowed_ = 0;  // the rows that may be pivots come first
  std::vector<double> cells_;
  std::vector<int> origins_;  // of each row, in D
  std::vector<double> signed_;
  std::vector<Pivot> found_;  // in the order of elimination
  std::vector<Pivot> pivots_;
};

}  // namespace trivet::linalg
