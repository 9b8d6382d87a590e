// SIMD loops over lines: runs of contiguous float32 or float64 cells, which may lie anywhere.
#pragma once

#include <span>

#include "plugins/lib/distance/metric.hpp"

namespace trivet::kernels {

template <class T>
using Lines = std::span<const T* const>;

template <class T>
struct LineLoops {
  // Writes out[stride i + c] = lines[i][c].
  void (*copy)(Lines<T> lines, Index length, double* out, Index stride);
  // Writes out[stride c + i] = lines[i][c].
  void (*transpose)(Lines<T> lines, Index length, double* out, Index stride);
  // Writes out[c] = line[c] / divisor. They may be the same cells.
  void (*divide)(const T* line, Index length, double divisor, double* out);
  // Writes out[i], the reduced distance between `from` and lines[i].
  void (*reduced_distances)(Norm norm, const T* from, Lines<T> lines, Index length, double* out);
};

// Those of the SIMD target in use.
template <class T>
const LineLoops<T>& line_loops();
template <>
const LineLoops<float>& line_loops();
template <>
const LineLoops<double>& line_loops();

// Of `lines` runs of `length` cells that lie 64 apart, and their mirror images: the greatest, or infinity if
// any cell is not a distance or not mirrored to within the share `asymmetry`. Marks the lines that hold a
// zero.
double survey_lines(const double* upper, const double* lower, Index lines, Index length, double asymmetry,
                    char* has_zero);

}  // namespace trivet::kernels
