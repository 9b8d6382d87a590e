// Finds the medoids for one k after another, sharing the work that does not depend on k.
#pragma once

#include "plugins/kmedoids/clustering.hpp"
#include "plugins/kmedoids/contest.hpp"

namespace trivet::kmedoids {

// Clusters count from 0, by first appearance.
struct Solution {
  std::vector<Index> medoids;        // rows, by cluster
  std::vector<std::int32_t> labels;  // by row
  std::vector<double> gaps;          // by site, to its medoid
  ExactSum loss;
  Index swaps = 0;
};

class Solver {
 public:
  // `most` is the greatest k that will be asked for.
  Solver(const Call& call, const Problem& problem, Kernels& kernels, Index most);

  // The first best of the restarts.
  Solution solve(Index k);

 private:
  [[nodiscard]] std::vector<Site> candidate_order() const;
  [[nodiscard]] std::vector<Site> shuffled_sites(Index restart, Index count) const;
  std::vector<Index> built_start(Index k);
  [[nodiscard]] std::vector<Index> random_start(Index k, Index restart) const;
  Solution improve(std::vector<Index> start);

  Call call_;
  const Problem& problem_;
  Kernels& kernels_;
  Index most_;
  bool eager_;
  Source source_;
  bool ordered_;
  Contest contest_;
  std::vector<Index> built_;
};

}  // namespace trivet::kmedoids
