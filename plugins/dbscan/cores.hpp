// Which sites are cores: those for which the exact sum of the weights within the radius, rounded once, is at
// least min_samples.
#pragma once

#include <vector>

#include "plugins/dbscan/neighborhoods.hpp"

namespace trivet::dbscan {

// The rows' weights, checked. Without the input `weights`, each is 1.
struct Weights {
  Weights(const Call& call, Index rows);

  std::vector<double> of_rows;  // empty if each is 1
  double positive_sum = 0;      // of those above 0
  double negative_sum = 0;      // of the sizes of those below
  bool all_positive = true;
  bool add_exactly = true;  // in float64 and in any order
};

struct Cores {
  std::vector<char> is_core;  // for each site
  // The other sites, less those that are known to have no other within the radius.
  std::vector<std::int32_t> border_candidates;
};

// Every rank calls it, and gets the same. Throws BadInput if all weights together fall short of min_samples.
Cores find_cores(const Call& call, const Neighborhoods& neighborhoods, const Weights& weights,
                 double min_samples);

}  // namespace trivet::dbscan
