#include "plugins/kernels/search/recheck.hpp"

#include <algorithm>
#include <array>

namespace trivet::kernels {
namespace {

// A gap is one chain of additions, each waiting for the last, so several pairs go side by side.
template <Norm kNorm, int kPairs, class T>
void measure_together(const WideRows& queries, const T* cells, Index columns, Pair* pairs) {
  std::array<const double*, kPairs> query;
  std::array<const T*, kPairs> row;
  for (int i = 0; i < kPairs; ++i) {
    query[i] = queries[pairs[i].query];
    row[i] = cells + pairs[i].row * columns;
  }
  std::array<double, kPairs> totals{};
  for (Index c = 0; c < columns; ++c) {
    for (int i = 0; i < kPairs; ++i) totals[i] = accumulate(kNorm, totals[i], query[i][c] - row[i][c]);
  }
  for (int i = 0; i < kPairs; ++i) pairs[i].gap = gap_of_total(kNorm, totals[i]);
}

template <Norm kNorm, class T>
void measure_all(const WideRows& queries, const T* cells, Index columns, std::span<Pair> pairs) {
  constexpr int kTogether = 4;
  std::size_t i = 0;
  for (; i + kTogether <= pairs.size(); i += kTogether)
    measure_together<kNorm, kTogether>(queries, cells, columns, &pairs[i]);
  for (; i < pairs.size(); ++i) measure_together<kNorm, 1>(queries, cells, columns, &pairs[i]);
}

}  // namespace

void WideRows::load(const Points& points, std::span<const std::int32_t> rows) {
  for (const std::int32_t row : rows) prefetch_row(points, row);
  points.visit([&](const auto* cells) {
    for (Index i = 0; i < std::ssize(rows); ++i) {
      std::copy_n(cells + rows[i] * points.columns(), points.columns(), &cells_[i * stride_]);
    }
  });
}

void measure(const WideRows& queries, const Points& points, std::span<Pair> pairs) {
  points.visit([&](const auto* cells) {
    if (points.norm() == Norm::kL2) measure_all<Norm::kL2>(queries, cells, points.columns(), pairs);
    if (points.norm() == Norm::kL1) measure_all<Norm::kL1>(queries, cells, points.columns(), pairs);
    if (points.norm() == Norm::kMax) measure_all<Norm::kMax>(queries, cells, points.columns(), pairs);
  });
}

}  // namespace trivet::kernels
