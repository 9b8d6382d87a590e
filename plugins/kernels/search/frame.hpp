// Rounds points to bytes, and bounds what that can do to a gap.
//
// A frame is a grid over some nearby sites. A site p becomes centre + step x P, where P is a vector of bytes.
// A query q becomes centre + unit x Q, where unit = step x 2^shift grows until Q fits. The rounded points are
// then taken as exact: a pair's score is an integer, and by the triangle inequality their gap differs from
// the true one by at most the two rounding errors.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugins/kernels/search/recheck.hpp"

namespace trivet::kernels {

// Four columns share a 32-bit word.
inline Index words_of(Index columns) { return (columns + 3) / 4; }

// What rounding did to a row. Lengths are in the points' norm.
struct Rounding {
  double length;   // of the row's offset from the centre
  double outside;  // from the row to the grid's box; for Euclidean gaps it is part of `error` instead
  double error;    // from there to the rounded row
  double sum;      // of its bytes
  double squares;  // likewise
};

struct RoundedQuery {
  Rounding rounding;
  double unit;
  std::int32_t shift;
};

class Frame {
 public:
  Frame() = default;
  // Lays the grid over these rows.
  Frame(const Points& points, std::span<const std::int32_t> rows);

  // Both take a row of WideRows, and write a byte for each of its padded columns.
  // Writes 127 - P, which is not negative, widens the frame's bounds to cover it, and returns |P|^2 / 2.
  std::int32_t add_site(const double* row, std::int32_t* words);
  // Writes Q for Euclidean gaps, and otherwise 127 - Q.
  RoundedQuery round_query(const double* row, std::int32_t* words) const;

  // Every site whose float64 gap from the query is at most `gap` scores less than this. The score is
  // - Euclidean: (|P|^2 / 2 >> shift) + (127 - P) . Q
  // - Manhattan and Chebyshev: the norm of Q - P.
  [[nodiscard]] std::int32_t score_limit(const RoundedQuery& query, double gap) const;

 private:
  [[nodiscard]] double euclidean_limit(const RoundedQuery& query, double reach, double query_error) const;

  Norm norm_ = Norm::kL2;
  int levels_ = 0;              // bytes lie in [-levels, levels)
  std::vector<double> centre_;  // padded like WideRows
  double share_ = 0;            // rounding_share()
  double step_ = 0;
  double error_ = 0;   // no site is farther from its rounded self
  double radius_ = 0;  // no rounded site is farther from the centre, in the Euclidean norm
};

}  // namespace trivet::kernels
