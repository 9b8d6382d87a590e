#include "plugins/kmedoids/solver.hpp"

#include <numeric>

#include "plugins/kmedoids/grid.hpp"
#include "plugins/kmedoids/pam.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/sketch/kd_order.hpp"

namespace trivet::kmedoids {
namespace {

// The smallest tile of any backend.
constexpr std::int32_t kCellSites = 64;

// Whether there are enough sites for rough distances to pay, and a step of them is far from underflow.
bool suits_rough_distances(const Problem& problem, Kernels& kernels) {
  constexpr Site kLeastSites = 200;
  constexpr double kLeastExtent = 1e-100;
  if (problem.size() < kLeastSites || problem.sites().metric() == Metric::kHaversine) return false;
  std::vector<double> reduced(problem.size());
  kernels.reduced_distances(0, reduced);
  return problem.diameter_bound(reduced) > kLeastExtent && problem.sites().columns() <= kMostGridColumns;
}

Source fastest_source(const Call& call, const Problem& problem, Kernels& kernels, Index k) {
  // The formula takes about this many times as long a column as the grid.
  constexpr Index kFormulaCost = 2;
  if (!suits_rough_distances(problem, kernels)) return Source::kExact;
  const kernels::PairDistances& sites = problem.sites();
  const bool has_grid = kernels::norm_of(sites.metric()) == kernels::Norm::kL2;
  const bool costly =
      !sites.points() || sites.columns() * (has_grid ? 1 : kFormulaCost) >= kernels.tuning().least_stored;
  const Index cells = sites.size() * SwapSearch::largest_share(sites.size(), call.communicator().ranks());
  const bool fits = cells <= SwapSearch::least_memory(call, kernels) / 2 / Index{sizeof(std::uint16_t)};
  // One medoid takes one pass.
  if (costly && fits && k > 1) return Source::kStored;
  return has_grid ? Source::kGrid : Source::kExact;
}

Solution solution_of(const Problem& problem, const Clustering& clustering) {
  const std::vector<Index>& medoids = clustering.medoid_rows();
  Solution solution{.labels = std::vector<std::int32_t>(problem.rows().size()),
                    .reduced = clustering.nearest().first,
                    .loss = clustering.loss(),
                    .swaps = clustering.swaps()};
  for (Index row = 0; row < problem.rows().size(); ++row) {
    solution.labels[row] = clustering.nearest().slot[problem.site_of(row)];
  }
  for (std::int32_t slot = 0; slot < std::ssize(medoids); ++slot) solution.labels[medoids[slot]] = slot;
  std::vector<std::int32_t> cluster_of(medoids.size(), -1);
  for (std::int32_t& label : solution.labels) {
    if (cluster_of[label] < 0) {
      cluster_of[label] = static_cast<std::int32_t>(solution.medoids.size());
      solution.medoids.push_back(medoids[label]);
    }
    label = cluster_of[label];
  }
  return solution;
}

// The first `count` of a Fisher-Yates shuffle. Each restart has its own stretch of the seed's draws.
std::vector<Site> shuffled_sites(const Call& call, Site all, Index restart, Index count) {
  kernels::Random random(call.integer("seed"));
  random.skip(restart * all);
  std::vector<Site> sites(all);
  std::iota(sites.begin(), sites.end(), 0);
  for (Index i = 0; i < count; ++i) std::swap(sites[i], sites[i + random.below(all - i)]);
  sites.resize(count);
  return sites;
}

class Solver {
 public:
  Solver(const Call& call, const Problem& problem, Kernels& kernels, std::span<const Index> values_of_k)
      : call_(call), problem_(problem), kernels_(kernels), values_of_k_(values_of_k) {}

  std::vector<Solution> solve() {
    std::vector<Solution> solutions;
    for (auto k = values_of_k_.begin(); k != values_of_k_.end();) {
      std::vector<std::vector<Index>> starts;
      for (Index medoids = 0;
           k != values_of_k_.end() && (medoids == 0 || medoids + *k <= kMostMedoidsTogether); ++k) {
        starts.push_back(first_start(*k));
        medoids += *k;
      }
      std::ranges::move(improve(starts), std::back_inserter(solutions));
    }
    for (Solution& solution : solutions) try_restarts(solution);
    return solutions;
  }

 private:
  [[nodiscard]] bool build_is_optimal(Index k) const { return k == 1 || k > problem_.size(); }

  [[nodiscard]] std::vector<Site> candidate_order() const {
    if (eager_) return shuffled_sites(call_, problem_.size(), 0, problem_.size());
    std::vector<Site> order(problem_.size());
    std::iota(order.begin(), order.end(), 0);
    const auto& points = problem_.sites().points();
    if (!ordered_ || !points) return order;
    for (Site& site : order) site = static_cast<Site>(problem_.lowest_row(site));
    order = kernels::kd_order(call_.device(), *points, order, kCellSites);
    for (Site& row : order) row = problem_.site_of(row);
    return order;
  }

  std::vector<Index> first_start(Index k) {
    if (eager_ && !build_is_optimal(k)) return random_start(k, 0);
    if (std::ssize(built_) < k)
      built_ = build(call_, problem_, search_, eager_ ? k : std::ranges::max(values_of_k_));
    return {built_.begin(), built_.begin() + k};
  }

  [[nodiscard]] std::vector<Index> random_start(Index k, Index restart) const {
    std::vector<Index> rows;
    for (const Site site : shuffled_sites(call_, problem_.size(), restart, k))
      rows.push_back(problem_.lowest_row(site));
    return rows;
  }

  std::vector<Solution> improve(std::span<const std::vector<Index>> starts) {
    const Phase phase(call_, "swap");
    std::vector<Clustering> clusterings;
    clusterings.reserve(starts.size());
    for (const std::vector<Index>& start : starts) clusterings.emplace_back(call_, problem_, kernels_, start);
    if (eager_) {
      swap_eagerly(call_, search_, clusterings,
                   kernels_.tuning().least_window * call_.communicator().ranks());
    } else {
      swap_best(call_, search_, clusterings);
    }
    std::vector<Solution> solutions;
    for (Clustering& clustering : clusterings) {
      clustering.settle_ties();
      solutions.push_back(solution_of(problem_, clustering));
    }
    return solutions;
  }

  void try_restarts(Solution& best) {
    const Index k = std::ssize(best.medoids);
    for (Index restart = 1; restart < call_.integer("restarts") && !build_is_optimal(k); ++restart) {
      Solution next = std::move(improve(std::array{random_start(k, restart)}).front());
      if (next.loss < best.loss) best = std::move(next);
    }
  }

  const Call& call_;
  const Problem& problem_;
  Kernels& kernels_;
  std::span<const Index> values_of_k_;
  bool eager_ = call_.text("method") == "fasterpam";
  Source source_ = fastest_source(call_, problem_, kernels_, std::ranges::max(values_of_k_));
  bool ordered_ = !eager_ && source_ != Source::kStored && problem_.sites().points() &&
                  problem_.size() >= kernels_.tuning().least_ordered;
  SwapSearch search_{call_, problem_, kernels_, {candidate_order(), ordered_}, source_, eager_};
  std::vector<Index> built_;  // BUILD's medoids, in the order of their choice
};

}  // namespace

std::vector<Solution> solve(const Call& call, const Problem& problem, Kernels& kernels,
                            std::span<const Index> values_of_k) {
  return Solver(call, problem, kernels, values_of_k).solve();
}

}  // namespace trivet::kmedoids
