// SIMD kernels for one step of Chebyshev's recurrence on some rows. The product and the update share one
// pass, and a row of the vectors is one register. Each works on one thread.
#pragma once

#include <cstdint>

#include "plugins/eigen/preconditioners/chebyshev/polynomial.hpp"

namespace trivet::eigen {

inline constexpr int kLeastLanes = kMostLanes / 2;

// Blocks of kLeastLanes or kMostLanes columns.
struct StepVectors {
  int lanes = 0;
  const float* right = nullptr;    // S r
  const float* current = nullptr;  // w(k), with its ghosts
  float* other = nullptr;          // w(k - 1), which becomes w(k + 1)
};

// The rows of a slice are filled up to one length and interleaved (Kreutzer et al. 2014). Their sums then do
// not wait for each other, and only one loop's end in four can be mispredicted.
inline constexpr int kSliceRows = 4;
// Where the entries have few values, as in a lattice or a graph, one word holds a column and a value's code.
inline constexpr unsigned kCodeBits = 8;

struct SlicedView {
  const Index* starts = nullptr;  // of each slice's entries off the diagonal
  const std::uint32_t* words = nullptr;
  const float* values = nullptr;  // of the entries, or if `coded` of the codes
  bool coded = false;
  const float* diagonal = nullptr;
};

// The blocks have room for whole slices.
void step_slices(const SlicedView& matrix, Range slices, const StepWeights& weights,
                 const StepVectors& vectors);

// The same from the float64 entries of A, for kLeastLanes. G is `shift` plus each row times its factor.
struct PlainView {
  Csr matrix;  // with `value_starts`
  const double* row_factors = nullptr;
  float shift = 0;
};
void step_rows(const PlainView& matrix, Range rows, const StepWeights& weights, const StepVectors& vectors);

}  // namespace trivet::eigen
