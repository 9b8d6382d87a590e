// PAM's BUILD. If site j lies first_j from its nearest medoid, each step adds the candidate c with the
// greatest
//
//   sum over j of weight_j max(first_j - d(c, j), 0).
#include <algorithm>
#include <numeric>

#include "plugins/kmedoids/pam.hpp"

namespace trivet::kmedoids {
namespace {

// Before the first medoid, gains are counted from a stand-in for each site's nearest medoid. Any reduced
// distance gives a valid bound, and the least that no good candidate exceeds gives the tightest. If a pivot
// lies a mean reduced distance m from the sites, then a better medoid lies within 2 m of it, so within
// reduced_distance(pivot, j) + 2 m of site j.
std::vector<double> stand_in_distances(const Problem& problem, SwapSearch& search) {
  // One of three is unlikely to be an outlier.
  constexpr Site kPivots = 3;
  const std::span<const double> weights = problem.weights();
  const double total_weight = std::reduce(weights.begin(), weights.end());
  const std::vector<double> unbounded(problem.size(), kInfinity);
  std::vector<double> reduced(problem.size());
  std::vector<double> nearest;
  double least_mean = kInfinity;
  for (Site pivot = 0; pivot < kPivots; ++pivot) {
    for (const auto [found, site] : search.nearby(problem.size() / kPivots * pivot, unbounded))
      reduced[site] = found;
    const double mean =
        std::transform_reduce(reduced.begin(), reduced.end(), weights.begin(), 0.0) / total_weight;
    if (mean >= least_mean) continue;
    least_mean = mean;
    nearest = reduced;
  }
  const double widest = problem.diameter_bound(nearest);
  for (double& stand_in : nearest) stand_in = std::min(widest, stand_in + 2 * least_mean);
  return nearest;
}

class BuildGoal : public Goal {
 public:
  BuildGoal(const Problem& problem, SwapSearch& search)
      : problem_(problem),
        nearest_{.first = stand_in_distances(problem, search)},
        is_medoid_(problem.size()),
        unbounded_(problem.size(), kInfinity) {}

  [[nodiscard]] const Nearest& nearest() const override { return nearest_; }
  [[nodiscard]] std::span<const double> removal_costs() const override { return {}; }
  [[nodiscard]] double least_gain() const override { return empty_ ? -kInfinity : 0; }
  [[nodiscard]] bool is_medoid(Site site) const override { return is_medoid_[site]; }

  // The first medoid replaces every stand-in.
  [[nodiscard]] std::span<const double> caps() const override { return empty_ ? unbounded_ : nearest_.first; }

  [[nodiscard]] Move score(Site candidate, std::vector<Nearby> nearby) const override {
    ExactSum gain;
    for (const auto [reduced, site] : nearby)
      problem_.add_difference(gain, site, nearest_.first[site], reduced);
    return {.gain = gain,
            .site = candidate,
            .tie_break = problem_.highest_row(candidate),
            .nearby = std::move(nearby)};
  }

  void add(const Move& move) {
    std::vector<Site> changed;
    for (const auto [reduced, site] : move.nearby) {
      nearest_.first[site] = reduced;
      changed.push_back(site);
    }
    record_step(std::move(changed));
    is_medoid_[move.site] = true;
    empty_ = false;
  }

  [[nodiscard]] bool can_gain() const {
    for (Site site = 0; site < problem_.size(); ++site) {
      if (nearest_.first[site] > 0 && problem_.weights()[site] > 0) return true;
    }
    return empty_;
  }

 private:
  const Problem& problem_;
  Nearest nearest_;
  std::vector<bool> is_medoid_;
  std::vector<double> unbounded_;
  bool empty_ = true;
};

// Where no row gains, all tie.
void add_highest_rows(std::vector<Index>& medoids, Index k, Index rows) {
  std::vector<bool> taken(rows);
  for (const Index row : medoids) taken[row] = true;
  for (Index row = rows - 1; std::ssize(medoids) < k; --row) {
    if (!taken[row]) medoids.push_back(row);
  }
}

}  // namespace

std::vector<Index> build(const Call& call, const Problem& problem, SwapSearch& search, Index k) {
  const Phase phase(call, "build");
  BuildGoal goal(problem, search);
  std::vector<Index> medoids;
  while (std::ssize(medoids) < k && goal.can_gain()) {
    call.progress("build", static_cast<double>(medoids.size()), static_cast<double>(k));
    const std::optional<Move> move = search.best(std::array<const Goal*, 1>{&goal}).front();
    if (!move) break;
    goal.add(*move);
    medoids.push_back(problem.highest_row(move->site));
  }
  add_highest_rows(medoids, k, problem.rows().size());
  return medoids;
}

}  // namespace trivet::kmedoids
