// Locally optimal block preconditioned conjugate gradients (Knyazev 2001).
//
// A step replaces the block X by the lowest Ritz vectors in the span of [X P W], where W = M (A X - B X
// diag(values)) and P is the step before. X has a few guard vectors beyond the pairs sought. That the pairs
// are the smallest rests on random first vectors, which have a part of every eigenvector.
#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/methods/subspace.hpp"
#include "plugins/eigen/problem/convergence.hpp"

namespace trivet::eigen {
namespace {

class Lobpcg : Iteration {
 public:
  Lobpcg(const Iteration& iteration, Eigenpairs earlier)
      : Iteration(iteration),
        k_(problem.target.count),
        tolerance_(problem.target.tolerance),
        bounds_(inspection_bounds(problem)),
        space_(context.call, kernels, operators),
        pairs_(std::move(earlier)) {}

  Eigenpairs solve() && {
    const bool searched = !pairs_.ritz_values.empty();
    if (searched) take_vectors(std::exchange(pairs_.vectors, {}), k_);
    if (searched || !solve_from_start()) {
      tests_.assign(k_, ConvergenceTest(bounds_, tolerance_, searched));
      fill_block();
      converge_or_fail();
    }
    resolve_mixture();
    record(pairs_, pairs_.largest_error_bound());
    const int wanted = std::min(k_, first_unwanted());
    pairs_.ritz_values.resize(wanted);
    if (wanted > 0) pairs_.vectors = std::move(space_).take_vectors(wanted);
    return std::move(pairs_);
  }

 private:
  [[nodiscard]] int tested() const { return static_cast<int>(tests_.size()); }
  [[nodiscard]] Index steps() const { return std::ssize(pairs_.history); }
  [[nodiscard]] int width() const {
    return static_cast<int>(std::min<Index>(preconditioner.block_width(from_start_), problem.rows()));
  }

  // The first tested column above the ceiling, or the one after the last. It ends the search as soon as it is
  // clear that nothing lies below it.
  [[nodiscard]] int first_unwanted() const {
    if (!preconditioner.filters() || from_start_) return tested();
    const std::vector<double>& values = space_.values();
    const auto above = std::ranges::upper_bound(values, problem.target.ceiling);
    return std::min(tested(), static_cast<int>(above - values.begin()));
  }

  // The filter magnifies a vector the more, the lower its value. So once it has parted this vector from the
  // last guard, it has brought out any lower one, unless all the block's free vectors lacked that at the
  // start. They each have less than a share s of their usual part by a chance of s, and this vector's part of
  // one below the ceiling is at most |residual| / (value - ceiling).
  [[nodiscard]] double tolerance_above_ceiling(int j) const {
    constexpr double kChance = 1e-8;
    const std::vector<double>& values = space_.values();
    const double share = std::pow(kChance, 1.0 / static_cast<double>(std::ssize(values) - j));
    return share * std::min(values[j] - problem.target.ceiling, values.back() - values[j]) /
           std::abs(values[j]);
  }

  // Steps until all tests pass, or until the history is `limit` long. Gives the pairs that are still open.
  std::vector<int> converge(Index limit) {
    std::vector<int> open = judge();
    for (; !open.empty() && steps() < limit; open = judge()) step(open);
    return open;
  }

  void converge_or_fail() {
    const std::vector<int> open = converge(limit_);
    if (open.empty()) return;
    const int worst = lagging(open);
    fail(context.settings, problem,
         {worst, space_.ritz_values()[worst], tolerance_, steps(), preconditioner.name()});
  }

  // A start can hold exact pairs that are not the smallest, and no part of those that are. So its pairs are
  // brought to convergence first, and then checked by a search from new random vectors. If that finds a
  // smaller value, the start has misled: this returns false, with no vectors and with all steps still
  // allowed.
  bool solve_from_start() {
    if (problem.start_columns == 0) return false;
    from_start_ = true;
    take_vectors(kernels.distribution().own_part(problem.start.data(), problem.start_columns),
                 problem.start_columns);
    tests_.assign(std::min(space_.vectors().columns, k_), ConvergenceTest(bounds_, tolerance_, true));
    fill_block();
    if (converge(limit_).empty() && finds_nothing_smaller()) return true;
    from_start_ = false;
    space_.keep_first(0);
    preconditioner.forget_history();
    limit_ = steps() + context.settings.max_iterations;
    return false;
  }

  // The search also finds the pairs that the start lacked. If it lacked none, one guard vector g must
  // converge, but only so far: an eigenvector whose value lies below the k-th makes up at most |residual| /
  // (value(g) - value(k)) of g.
  bool finds_nothing_smaller() {
    constexpr double kLargestPart = 1e-3;  // steps magnify that part, from about 1 in a random vector
    const int given = tested();
    if (given == problem.rows()) return true;
    const std::vector<RitzValue> before = space_.ritz_values();
    space_.keep_first(given);
    fill_block();
    tests_.resize(std::max(k_, given + 1), ConvergenceTest(bounds_, tolerance_));
    preconditioner.forget_history();
    while (!undercuts({before.data(), static_cast<std::size_t>(given)})) {
      const std::vector<double>& values = space_.values();
      if (given == k_)
        tests_.back().set_tolerance(
            std::max(tolerance_, kLargestPart * (values[k_] - values[k_ - 1]) / std::abs(values[k_])));
      const std::vector<int> open = judge();
      if (open.empty() || steps() >= limit_) return open.empty();
      step(open);
    }
    return false;
  }

  // Whether a value has fallen further below its own in `before` than that can have erred.
  [[nodiscard]] bool undercuts(std::span<const RitzValue> before) const {
    const std::vector<double>& values = space_.values();
    const double rounding =
        std::max(problem.laplacian.zero_level, std::numeric_limits<double>::epsilon() *
                                                   std::max(problem.least_ratio, values[before.size()]));
    for (std::size_t j = 0; j < before.size(); ++j) {
      if (values[j] < before[j].value - 2 * before[j].error_bound() - kValueRoundings * rounding) return true;
    }
    return false;
  }

  // If the last pair and all guards may be mixtures of one crowd of values, its pairs are taken further, for
  // a bounded number of steps. The preconditioner can then shift to the crowd.
  void resolve_mixture() {
    constexpr Index kMostSteps = 300;
    const RitzValue last = space_.ritz_values().back();
    int first = 0;
    while (first < k_ && !may_be_mixture(problem, space_.values()[first], last.value, last.relative()))
      ++first;
    if (first == k_ || width() == problem.rows()) return;
    for (int j = first; j < tested(); ++j)
      tests_[j] = ConvergenceTest(bounds_, kMixtureTolerance * tolerance_, true);
    converge(std::min(steps() + kMostSteps, limit_));
    tests_.resize(k_, tests_.front());
    for (int j = first; j < k_; ++j) tests_[j].set_tolerance(tolerance_);
    converge_or_fail();
  }

  void take_vectors(const RawVector<double>& cells, int columns) {
    kernels.upload(cells.data(), space_.directions(columns));
    space_.advance(std::min(columns, width()), {});
  }

  // Fills X up to its width. One application of M to random vectors does more than a step from them, and
  // costs less.
  void fill_block() {
    if (const int missing = width() - space_.vectors().columns; missing > 0) {
      const Block guesses = space_.random_directions(missing, seed_++);
      preconditioner.apply(guesses, guesses, 0);
      space_.advance(width(), {});
    }
    widen();
  }

  // Fills X up to its width with plain random vectors.
  void widen() {
    for (int missing = 0; (missing = width() - space_.vectors().columns) > 0;) {
      space_.random_directions(missing, seed_++);
      // Random vectors in a space with room for them are independent, unless B is singular.
      if (!space_.advance(width(), {}) || width() - space_.vectors().columns == missing) {
        throw SingularMass();
      }
    }
  }

  // The tested pairs that have not converged. The values of the others go into the result.
  std::vector<int> judge() {
    const std::vector<int> open = ask_tests(&ConvergenceTest::judge);
    return open.empty() ? ask_tests(&ConvergenceTest::confirm) : open;
  }

  std::vector<int> ask_tests(decltype(&ConvergenceTest::judge) question) {
    std::vector<int> open;
    const int unwanted = first_unwanted();
    const bool clear =
        unwanted < tested() && space_.ritz_values()[unwanted].within(tolerance_above_ceiling(unwanted));
    const int asked = std::min(tested(), clear ? unwanted : unwanted + 1);
    pairs_.ritz_values.resize(std::min(k_, asked));
    for (int j = 0; j < asked; ++j) {
      const auto inspector = [&] {
        return inspect(context.device, problem, kernels.distribution(), space_.download(j, 1).data(), 1);
      };
      const std::optional<RitzValue> verdict = (tests_[j].*question)(space_.ritz_values()[j], inspector);
      if (!verdict) open.push_back(j);
      if (j < k_) pairs_.ritz_values[j] = verdict.value_or(space_.ritz_values()[j]);
    }
    return open;
  }

  [[nodiscard]] int lagging(const std::vector<int>& open) const {
    return std::ranges::max(open, {}, [&](int j) { return space_.ritz_values()[j].error_bound(); });
  }

  // The open pairs, and the guard vectors among the first `keep` columns that have not converged.
  [[nodiscard]] std::vector<MovingColumn> with_guards(const std::vector<int>& open, int keep) const {
    const std::vector<RitzValue>& block = space_.ritz_values();
    const int unwanted = first_unwanted();
    std::vector<MovingColumn> columns;
    for (const int j : open) {
      const bool above = j == unwanted && j < tested();
      columns.push_back({j, std::max(tests_[j].tolerance(), above ? tolerance_above_ceiling(j) : 0)});
    }
    for (int guard = std::max(open.back() + 1, unwanted); guard < keep; ++guard) {
      if (!block[guard].within(tolerance_)) columns.push_back({guard, kInfinity});
    }
    std::erase_if(columns, [&](const MovingColumn& one) { return block[one.column].residual == 0; });
    return columns;
  }

  // X becomes the best of span [X P W]. Converged pairs stay in X, but add no directions.
  void step(const std::vector<int>& open) {
    record(pairs_, pairs_.largest_error_bound());
    if (preconditioner.review(space_.ritz_values()[lagging(open)], space_.ritz_values())) {
      for (ConvergenceTest& test : tests_) test.forget_history();
    }
    const int keep = std::min(width(), space_.vectors().columns);
    const std::vector<MovingColumn> columns = with_guards(open, keep);
    std::vector<int> moving;
    for (const MovingColumn& one : columns) moving.push_back(one.column);
    const Block directions = space_.unit_residuals(moving);
    if (!moving.empty()) preconditioner.apply(directions, space_.ritz_values(), columns);
    const bool finite =
        preconditioner.wants_inverse_iteration() ? space_.correct(moving) : space_.advance(keep, moving);
    if (!finite) preconditioner.abandon();
    widen();
  }

  int k_;
  double tolerance_;
  InspectionBounds bounds_;
  Subspace space_;
  Eigenpairs pairs_;
  std::vector<ConvergenceTest> tests_;                       // of the first columns of X
  Index limit_ = steps() + context.settings.max_iterations;  // of the history's length
  bool from_start_ = false;
  std::uint64_t seed_ = 0;
};

}  // namespace

Eigenpairs lobpcg(const Iteration& iteration, Eigenpairs earlier) {
  return Lobpcg(iteration, std::move(earlier)).solve();
}

}  // namespace trivet::eigen
