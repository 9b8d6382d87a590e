// Single linkage exactly as it is defined: all pairs, sorted, and taken one by one.
#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "tests/support/plain_distances.hpp"

namespace trivet::tests {

struct LinkageLimits {
  std::int64_t min_clusters = 1;
  double max_distance = std::numeric_limits<double>::infinity();
  std::int64_t max_size = std::numeric_limits<std::int64_t>::max();
  double max_diameter = std::numeric_limits<double>::infinity();
};

// Each output's cells, row after row.
struct Linkage {
  std::vector<double> labels;
  std::vector<double> edges;
  std::vector<double> tree;
  double clusters = 0;
  double weight = 0;
};

class ReferenceLinkage {
 public:
  explicit ReferenceLinkage(PairTable table);

  [[nodiscard]] const PairTable& table() const { return table_; }
  // The distance of the pair at this share of the order.
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] Linkage under(const LinkageLimits& limits) const;

 private:
  PairTable table_;
  std::vector<std::size_t> order_;  // of the cells above the diagonal
};

// Renames clusters by first appearance.
std::vector<double> by_first_appearance(const std::vector<double>& labels);

}  // namespace trivet::tests
