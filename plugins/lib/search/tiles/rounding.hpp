// The scalar quantiser of a frame (see frame.hpp): rounds a row to a vector of small integers, called codes,
// packs them into 32-bit words, and measures the error.
#pragma once

#include <cstdint>
#include <span>

#include "plugins/lib/distance/recheck.hpp"

namespace trivet::kernels {

// Codes are bytes, or for kHalfDot 16-bit halves. The first two serve Euclidean distances, then come
// Manhattan and Chebyshev.
enum class Scoring { kByteDot, kHalfDot, kByteSum, kByteMax };

// Between rows of noise the distances differ by only 1 / sqrt(2 x columns) of their size, and rounding to
// bytes errs by about a hundredth of it. Below this width that lets few pairs through.
inline constexpr Index kLeastHalfDotColumns = 512;
// Past this width a dot product of bytes could overflow.
inline constexpr Index kMostByteDotColumns = 50000;

// The greatest Euclidean length of a vector of halves, before its rounding.
inline constexpr double kLongestHalves = 32000;

// The same on every machine.
Scoring scoring_for(const Points& points);

inline Index words_of(Scoring scoring, Index columns) {
  return scoring == Scoring::kHalfDot ? (columns + 1) / 2 : (columns + 3) / 4;
}

struct Grid {
  std::span<const double> centre;  // padded like PaddedRows
  double step;
  int levels;  // codes lie in [-levels, levels); with no levels they are 0
  int flip;    // the bits to flip in each stored code
};

// What rounding did to a row. Lengths are in the points' norm.
struct Rounding {
  double length;   // of the row's offset from the centre
  double outside;  // from the row to the grid's box; for Euclidean distances it is part of `error` instead
  double error;    // from there to the rounded row
  double sum;      // of its codes, for Euclidean distances
  double squares;  // likewise
};

// Takes a row of PaddedRows, and writes a code for each of its padded columns.
Rounding round_to_grid(Scoring scoring, const double* row, const Grid& grid, std::int32_t* words);
// The finest step at which a row's codes fit the query's side of a dot product.
double least_step(Scoring scoring, const double* row, std::span<const double> centre);
// The levels that this target's dot product of bytes allows a query.
int signed_byte_levels();

}  // namespace trivet::kernels
