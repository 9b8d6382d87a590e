// A set of medoids during SWAP, with what FastPAM1 (Schubert and Rousseeuw 2019) keeps to score a candidate
// against all k removals in one pass: each site's two nearest medoids, and each medoid's cost of removal,
//
//   the sum over its sites j of weight_j (second_j - first_j).
//
// These costs and the loss are exact sums, which a swap updates only for the sites that it affects.
#pragma once

#include "plugins/kmedoids/goal.hpp"

namespace trivet::kmedoids {

// As a goal, it seeks an exchange of medoids, and needs at least two.
class Clustering : public Goal {
 public:
  // Every rank makes the same calls.
  Clustering(const Call& call, const Problem& problem, Kernels& kernels, std::vector<Index> medoid_rows);

  // By slot.
  [[nodiscard]] const std::vector<Index>& medoid_rows() const { return medoid_rows_; }
  [[nodiscard]] const ExactSum& loss() const { return loss_; }
  [[nodiscard]] Index swaps() const { return change_log()->steps; }
  // False where no exchange can gain: for one medoid, which BUILD chose, and at a loss of zero.
  [[nodiscard]] bool may_improve() const { return medoid_rows_.size() > 1 && loss_.sign() > 0; }
  void apply(const Move& move);
  // Gives each site that lies equally near two medoids to the lowest. No step may follow.
  void settle_ties();

  [[nodiscard]] const Nearest& nearest() const override { return nearest_; }
  [[nodiscard]] std::span<const double> removal_costs() const override { return rounded_removal_costs_; }
  [[nodiscard]] double least_gain() const override { return least_gain_; }
  [[nodiscard]] bool is_medoid(Site site) const override { return medoids_at_[site] > 0; }
  [[nodiscard]] std::span<const double> caps() const override { return nearest_.second; }
  // The best removal; on a tie, the lowest medoid. Of two equal moves, the lower candidate wins.
  [[nodiscard]] Move score(Site candidate, std::vector<Nearby> nearby) const override;

 private:
  struct Assignment {
    double reduced;
    std::int32_t slot;
  };

  void replace_medoid(std::int32_t slot, Site site);
  void assign(Site site, Assignment first, Assignment second);
  void reassign(std::span<const Site> sites);
  void round_sums();

  Communicator ranks_;
  const Problem& problem_;
  Kernels& kernels_;
  std::vector<Index> medoid_rows_;
  std::vector<std::int32_t> slots_by_row_;
  std::vector<std::int32_t> medoids_at_;  // by site
  Nearest nearest_;
  std::vector<std::int32_t> second_slot_;
  ExactSum loss_;
  std::vector<ExactSum> removal_costs_;
  std::vector<double> rounded_removal_costs_;  // kStale from a change until round_sums()
  double least_gain_ = 0;
};

}  // namespace trivet::kmedoids
