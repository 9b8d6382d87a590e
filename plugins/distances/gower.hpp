// Gower's distance, for tables that mix numbers, text and gaps. It follows R's cluster::daisy.
#pragma once

#include <cmath>
#include <vector>

#include "plugins/lib/base/portable.hpp"
#include "trivet/views.hpp"

namespace trivet::distances {

// Row after row: a number as its place in its column's range, from 0 to 1; a text as its code; a gap as NaN.
struct GowerRows {
  explicit GowerRows(const Table& table);

  Index columns;
  std::vector<double> cells;
};

// The mean difference over the columns that both rows have, or NaN if there is none. Different codes lie at
// least 1 apart and numbers at most 1, so capping the difference at 1 serves both.
TRIVET_PORTABLE inline double gower(const double* a, const double* b, Index columns) {
  double total = 0;
  double shared = 0;
  for (Index c = 0; c < columns; ++c) {
    const double difference = std::fabs(a[c] - b[c]);
    if (std::isnan(difference)) continue;
    total += difference < 1 ? difference : 1;
    shared += 1;
  }
  return total / shared;
}

}  // namespace trivet::distances
