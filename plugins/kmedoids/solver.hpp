// Runs PAM or FasterPAM for each of several k: a start (BUILD, or random rows), swaps until none gains, and
// any restarts. The values of k share BUILD, and the distances that their swaps measure.
#pragma once

#include "plugins/kmedoids/problem.hpp"

namespace trivet::kmedoids {

// Clusters count from 0, by first appearance.
struct Solution {
  std::vector<Index> medoids;        // rows, by cluster
  std::vector<std::int32_t> labels;  // by row
  std::vector<double> reduced;       // by site, to its medoid
  ExactSum loss;
  Index swaps = 0;
};

// With more medoids in all, too few sites agree in every clustering for several k to share their swaps.
inline constexpr Index kMostMedoidsTogether = 128;

// For each k, the first best of its restarts.
std::vector<Solution> solve(const Call& call, const Problem& problem, Kernels& kernels,
                            std::span<const Index> values_of_k);

}  // namespace trivet::kmedoids
