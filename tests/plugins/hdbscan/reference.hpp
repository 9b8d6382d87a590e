// HDBSCAN as docs/hdbscan.md defines it, from all pairs and on sets of rows. It makes no spanning tree for
// its clusters, and shares no code with the product.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace trivet::tests {

using Rows = std::vector<std::vector<double>>;

struct HdbscanSettings {
  std::int64_t min_cluster_size = 5;
  std::int64_t min_samples = 5;
  bool leaf = false;
  double selection_distance = 0;
  std::int64_t max_cluster_size = INT32_MAX;
  bool allow_single_cluster = false;
};

// Of the rows, or of the queries.
struct Placements {
  std::vector<double> labels, probabilities, outlier_scores;
  std::vector<double> memberships;  // row after row
};

// A line of the condensed tree with no cluster's number in it: the child's lowest row and size, its parent's
// size, its lambda, its label and its stability.
using CondensedLine = std::array<double, 6>;

struct ReferenceHdbscan {
  std::vector<double> core_distances;
  Rows joins;  // the least reachability at which two rows are connected
  double weight = 0;
  double clusters = 0;
  std::vector<CondensedLine> condensed;  // sorted
  Placements rows, queries;
};

// `from_queries` holds each query's distances to the rows.
ReferenceHdbscan reference_hdbscan(const Rows& distances, const Rows& from_queries,
                                   const HdbscanSettings& settings);

}  // namespace trivet::tests
