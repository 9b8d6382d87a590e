// The pairs that a search by shifts has found. A vector joins them only if it is orthogonal to the others,
// and has converged by its true residual.
#pragma once

#include <functional>

#include "plugins/eigen/interior/shifted_pencil.hpp"

namespace trivet::eigen {

struct FoundPair {
  RitzValue ritz;
  double error = 0;     // how far the value can be from an eigenvalue
  double rounding = 0;  // by how much one rounding of each entry could move it
  // Both x'Ax and x'Bx cancel to the precision of printed matrices, as at a hinge that has next to no mass.
  // The value is then a quotient of roundings: it is counted, but not returned.
  bool indeterminate = false;
  int group = 0;  // its vector is a column of the block that it came with
  int column = 0;

  [[nodiscard]] double value() const { return ritz.value; }
};

// Approximate eigenvectors, and their values.
struct Candidates {
  BlockBuffer vectors;
  std::vector<double> values;
};

// What a pair must meet. Later vectors are made orthogonal to it and so inherit its error, which must leave
// them room.
struct Standard {
  double tolerance_share;
  double overlap;                // the inner product that two vectors may have
  bool gives_up_others = false;  // whose errors stand in the way
};
inline constexpr Standard kStrict{.tolerance_share = 0.01, .overlap = 1e-9};
// For those that have inherited too much for the other.
inline constexpr Standard kLenient{.tolerance_share = 1, .overlap = 4e-8, .gives_up_others = true};

class FoundPairs {
 public:
  explicit FoundPairs(ShiftedPencil& pencil) : pencil_(pencil), kernels_(pencil.space().kernels) {}

  // Ascending.
  [[nodiscard]] std::span<const FoundPair> pairs() const { return pairs_; }
  // Those above `lower`, up to `upper`.
  [[nodiscard]] std::span<const FoundPair> between(double lower, double upper) const;
  // Blocks that hold their vectors, and maybe others.
  [[nodiscard]] std::vector<Block> vectors_between(double lower, double upper) const;
  // The vectors of some pairs, as one block.
  [[nodiscard]] RawVector<double> vectors_of(std::span<const FoundPair> chosen) const;

  // Adds those that have converged, or do after a few corrections by the pencil's factor. Returns their
  // values.
  std::vector<double> accept(Candidates candidates, const Standard& standard);
  // The same for pairs that another rank has accepted.
  void adopt(std::vector<FoundPair> pairs, BlockBuffer vectors);
  // Frees their vectors too.
  void forget_if(const std::function<bool(const FoundPair&)>& unwanted);

 private:
  [[nodiscard]] std::vector<Block> all_vectors() const;
  [[nodiscard]] std::vector<double> all_values() const;  // of those
  [[nodiscard]] bool orthonormal(Block x, double overlap) const;
  void rayleigh_ritz(Candidates& candidates, Blocks against) const;
  std::vector<FoundPair> measure(Candidates& candidates, BlockBuffer& residuals) const;
  bool converged(FoundPair& pair, Block x, double tolerance_share) const;
  DenseMatrix project_out(Blocks blocks, Block z) const;
  void bound_errors(const Candidates& candidates, Block residuals, std::span<FoundPair> pairs) const;
  void correct(Candidates& candidates, BlockBuffer& residuals, const Standard& standard);
  void shed_inherited_errors(const Candidates& candidates, Block residuals, const Standard& standard);
  void add(std::vector<FoundPair> pairs, BlockBuffer vectors);

  ShiftedPencil& pencil_;
  DistributedKernels& kernels_;
  std::vector<FoundPair> pairs_;
  std::vector<Candidates> groups_;
};

}  // namespace trivet::eigen
