#include "plugins/kmedoids/problem.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "trivet/memory.hpp"

namespace trivet::kmedoids {
namespace {

// Two billion rows of this weight, at the greatest reduced distance that points can have, still cost a finite
// sum.
constexpr double kHeaviestRow = 1e100;

std::vector<double> read_weights(const Call& call, Index rows) {
  if (!call.has("weights")) return {};
  const Array given = call.array("weights");
  if (given.rows() != rows) {
    throw BadInput(fmt::format("there are {} weights for {} rows", given.rows(), rows), {"weights"});
  }
  std::vector<double> weights(rows);
  for (Index row = 0; row < rows; ++row) {
    weights[row] = given(row);
    if (weights[row] >= 0 && weights[row] <= kHeaviestRow) continue;
    throw BadInput(
        fmt::format("{} is not a weight, which is not negative and at most {}", weights[row], kHeaviestRow),
        {"weights", row, 0});
  }
  if (std::ranges::max(weights) == 0) throw BadInput("every weight is 0, so no row counts", {"weights"});
  return weights;
}

bool have_equal_distances(const kernels::PairDistances& rows, Index a, Index b,
                          std::span<const std::int32_t> all) {
  RawVector<double> from_a(all.size());
  RawVector<double> from_b(all.size());
  rows.reduced_distances(a, all, from_a.data());
  rows.reduced_distances(b, all, from_b.data());
  return from_a == from_b;
}

}  // namespace

Problem::Problem(const Call& call)
    : given_(call.has("points")
                 ? kernels::DistanceSurvey()
                 : kernels::survey_distances(call.distances("distances"), call.device(), "distances")),
      rows_(call.has("points") ? kernels::PairDistances::of(call)
                               : kernels::PairDistances(call.distances("distances"), given_.has_negatives)),
      sites_(rows_),
      metric_(rows_.metric()),
      site_of_(rows_.size()),
      row_weights_(read_weights(call, rows_.size())) {
  if (const auto& points = rows_.points()) {
    duplicates_ = kernels::find_duplicates(call.device(), *points);
  } else {
    merge_given_distances(call.device());
  }
  if (std::ssize(duplicates_.distinct) < rows_.size()) sites_ = rows_.select(duplicates_.distinct);
  weigh_sites();
}

// Rows are equal if they lie 0 apart, and equally far from every other row.
void Problem::merge_given_distances(const Device& device) {
  const Index count = rows_.size();
  duplicates_.next = decltype(duplicates_.next)(count);
  std::ranges::fill(duplicates_.next.span(), -1);
  std::vector<std::int32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  device.for_ranges(count, 16, [&](Range range, int /*worker*/) {
    RawVector<double> reduced;
    for (Index row = range.begin; row < range.end; ++row) {
      if (given_.touches_later[row] == 0) continue;
      reduced.resize(count - row - 1);
      rows_.reduced_distances(row, std::span(all).subspan(row + 1), reduced.data());
      const Index equal = row + 1 + (std::ranges::find(reduced, 0) - reduced.begin());
      duplicates_.next[row] = static_cast<std::int32_t>(
          equal < count && have_equal_distances(rows_, row, equal, all) ? equal : -1);
    }
  });
  std::vector<bool> repeats(count);
  for (std::int32_t row = 0; row < count; ++row) {
    if (!repeats[row]) duplicates_.distinct.push_back(row);
    if (duplicates_.next[row] >= 0) repeats[duplicates_.next[row]] = true;
  }
}

void Problem::weigh_sites() {
  site_weights_.resize(size());
  for (Site site = 0; site < size(); ++site) {
    Index count = 0;
    for (Index row = lowest_row(site); row >= 0; row = duplicates_.next[row], ++count) site_of_[row] = site;
    site_weights_[site] = row_weights_.empty() ? static_cast<double>(count) : row_weights_[lowest_row(site)];
    if (row_weights_.empty() || count == 1) continue;
    ExactSum sum;
    for (Index row = lowest_row(site); row >= 0; row = duplicates_.next[row]) sum += row_weights_[row];
    site_weights_[site] = sum.rounded();
  }
  heaviest_ = std::ranges::max(site_weights_);
}

Index Problem::highest_row(Site site) const {
  Index row = lowest_row(site);
  while (duplicates_.next[row] >= 0) row = duplicates_.next[row];
  return row;
}

double Problem::diameter_bound(std::span<const double> reduced) const {
  // The triangle inequality, with room for rounding. Given distances need not obey it.
  return rows_.points() ? 2.000001 * std::ranges::max(reduced) : given_.widest;
}

}  // namespace trivet::kmedoids
