// Runs PAM or FasterPAM for each of several k: a start (BUILD, or random rows), swaps until none gains, and
// any restarts. The values of k share BUILD, and the distances that their swaps measure.
#pragma once

#include "plugins/kmedoids/clustering.hpp"
#include "plugins/kmedoids/swap_search.hpp"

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

class Solver {
 public:
  Solver(const Call& call, const Problem& problem, Kernels& kernels, std::vector<Index> values_of_k);

  // For each k, the first best of its restarts.
  std::vector<Solution> solve();

 private:
  [[nodiscard]] std::vector<Site> candidate_order() const;
  [[nodiscard]] std::vector<Site> shuffled_sites(Index restart, Index count) const;
  std::vector<Index> first_start(Index k);
  [[nodiscard]] std::vector<Index> random_start(Index k, Index restart) const;
  [[nodiscard]] bool build_is_optimal(Index k) const { return k == 1 || k > problem_.size(); }
  std::vector<Solution> improve(std::span<const std::vector<Index>> starts);
  void restart(Solution& best);

  Call call_;
  const Problem& problem_;
  Kernels& kernels_;
  std::vector<Index> values_of_k_;
  bool eager_;
  Source source_;
  bool ordered_;
  SwapSearch search_;
  std::vector<Index> built_;
};

}  // namespace trivet::kmedoids
