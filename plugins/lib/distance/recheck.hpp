// The refinement step of a search: float64 reduced distances, as metric.hpp defines them, for the scattered
// pairs of a query and a row that a filter could not rule out.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels {

// Some rows as float64, each padded with zeros to whole vectors.
class PaddedRows {
 public:
  static constexpr Index kPadding = 8;
  static Index padded(Index columns) { return (columns + kPadding - 1) / kPadding * kPadding; }

  PaddedRows(Index capacity, Index columns) : stride_(padded(columns)), cells_(capacity * stride_) {}

  void load(const Points& points, std::span<const std::int32_t> rows);
  const double* operator[](Index i) const { return &cells_[i * stride_]; }

 private:
  Index stride_;
  std::vector<double> cells_;
};

struct Pair {
  std::int32_t query;
  std::int32_t row;
  std::int32_t site;
  double reduced;
};

// Fills in each pair's reduced distance, between a row of `queries` and one of `points`.
void measure(const PaddedRows& queries, const Points& points, std::span<Pair> pairs);

}  // namespace trivet::kernels
