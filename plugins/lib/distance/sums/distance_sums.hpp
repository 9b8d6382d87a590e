// Each row's total distance to each of some groups of rows. It is the one kernel that a backend supplies for
// silhouettes, whose mean distances are these sums divided by the clusters' sizes.
#pragma once

#include <functional>

#include "plugins/lib/distance/pairs.hpp"

namespace trivet::kernels {

// A float64 sum that keeps the rounding error of each addition (Knuth's TwoSum). It is exact unless its terms
// span more than about 106 bits; and every backend adds them in the same order.
struct DistanceSum {
  double sum;
  double error;

  TRIVET_PORTABLE void add(double term) {
    const double total = sum + term;
    const double taken = total - sum;
    error = error + ((sum - (total - taken)) + (term - taken));
    sum = total;
  }
};

// Above every true sum, and finite in any multiple.
inline constexpr DistanceSum kFarSum{1e280, 0};

// Group g is members[starts[g]] up to members[starts[g + 1]], which ascend.
struct Groups {
  std::vector<std::int32_t> members;
  std::vector<std::int32_t> starts;
  std::vector<double> multiples;       // by group: how many rows each member stands for
  std::vector<std::int32_t> clusters;  // by group, ascending; empty unless there is only one partition

  std::span<const std::int32_t> operator[](Index group) const {
    return std::span(members).subspan(starts[group], starts[group + 1] - starts[group]);
  }
  [[nodiscard]] Index size() const { return std::ssize(starts) - 1; }
};

// Writes out[g * rows.size() + i], the sum of the distances from row rows.begin + i to group g's members, in
// their order. For a cluster that is neither the row's own nor the nearest other one, kFarSum will do.
using DistanceSums = std::function<void(Range rows, std::span<DistanceSum> out)>;
// The result refers to its arguments.
using DistanceSumsMaker = DistanceSums (*)(const Call& call, const PairDistances& pairs,
                                           const Groups& groups);

DistanceSums cpu_distance_sums(const Call& call, const PairDistances& pairs, const Groups& groups);

}  // namespace trivet::kernels
