// Local scalar quantisation: rounds points to small integers, and bounds what that can do to a distance.
//
// A frame is a grid over some nearby sites. A site p becomes centre + step x P, where P is a vector of codes.
// A query q becomes centre + unit x Q, where unit = step x 2^shift grows until Q fits. The rounded points are
// then taken as exact: a pair's score is an integer, and by the triangle inequality their distance differs
// from the true one by at most the two rounding errors.
#pragma once

#include <cstdint>
#include <span>

#include "plugins/lib/search/tiles/rounding.hpp"

namespace trivet::kernels {

struct RoundedQuery {
  Rounding rounding;
  double unit;
  std::int32_t shift;
};

class Frame {
 public:
  // A frame keeps all that depends on its sites in a record of doubles, which it borrows, so that ranks can
  // exchange them.
  static Index record_size(const Points& points) { return kCentre + PaddedRows::padded(points.columns()); }
  Frame(const Points& points, Scoring scoring, double* record);

  // Lays the grid over these rows.
  void lay_over(const Points& points, std::span<const std::int32_t> rows);

  // Both take a row of PaddedRows, and write a code for each of its padded columns.
  // Writes bias - P, widens the frame's bounds to cover the site, and returns |P|^2 / 2.
  std::int32_t add_site(const double* row, std::int32_t* words);
  // Writes Q for Euclidean distances, and otherwise bias - Q.
  RoundedQuery round_query(const double* row, std::int32_t* words) const;

  // Every site whose float64 distance from the query is at most `reduced` scores less than this. The score is
  // - Euclidean: (|P|^2 / 2 >> shift) + (bias - P) . Q
  // - Manhattan and Chebyshev: the norm of Q - P.
  [[nodiscard]] std::int32_t score_limit(const RoundedQuery& query, double reduced) const;
  // Every site that scores at most this is within `reduced`.
  [[nodiscard]] std::int32_t sure_score(const RoundedQuery& query, double reduced) const;

 private:
  enum Field {
    kStep,
    kError,   // no site is farther from its rounded self
    kRadius,  // no rounded site is farther from the centre, in the Euclidean norm
    kCentre
  };

  [[nodiscard]] double step() const { return record_[kStep]; }
  // Flipping these bits of a code x gives bias - x: an unsigned byte, or a signed half.
  [[nodiscard]] int bias() const { return scoring_ == Scoring::kHalfDot ? -1 : 127; }
  [[nodiscard]] bool is_euclidean() const {
    return scoring_ == Scoring::kByteDot || scoring_ == Scoring::kHalfDot;
  }
  [[nodiscard]] double error_of(const Rounding& query) const;
  void fit_bytes(std::span<const double> low, std::span<const double> high);
  void fit_halves(const Points& points, std::span<const std::int32_t> rows, std::span<const double> low,
                  std::span<const double> high);
  [[nodiscard]] double euclidean_limit(const RoundedQuery& query, double reach, double query_error) const;

  Scoring scoring_;
  int levels_;    // codes lie in [-levels, levels)
  double share_;  // rounding_share()
  double* record_;
  std::span<double> centre_;  // in the record; padded like PaddedRows
};

}  // namespace trivet::kernels
