#include <algorithm>

#include "plugins/eigen/methods/lanczos.hpp"
#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/methods/subspace.hpp"
#include "plugins/eigen/planning/adaptive_preconditioner.hpp"
#include "plugins/eigen/planning/costs.hpp"
#include "plugins/eigen/problem/convergence.hpp"

namespace trivet::eigen {
namespace {

// Start vectors can be exact pairs that are not the smallest. So one pair more than were given, which must
// have grown from a random vector, has to come this close. By then any smaller pair has taken its place.
constexpr double kGuardTolerance = 1e-3;

class Lobpcg {
 public:
  Lobpcg(const Context& context, const Problem& problem)
      : context_(context),
        problem_(problem),
        preconditioner_(context, problem),
        operators_(preconditioner_.kernels(), problem),
        space_(context.call, preconditioner_.kernels(), operators_) {
    const InspectionBounds bounds(problem);
    const double tolerance = context.settings.tolerance;
    tests_.assign(problem.k, ConvergenceTest(bounds, tolerance));
    if (problem.start_columns > 0) {
      const Index tested = std::min<Index>(std::max(problem.k, problem.start_columns) + 1, problem.rows());
      tests_.resize(tested, ConvergenceTest(bounds, std::max(tolerance, kGuardTolerance)));
    }
  }

  Eigenpairs solve() {
    if (!preconditioner_.wants_lanczos() || !solve_by_lanczos()) iterate();
    pairs_.preconditioner = preconditioner_.name();
    pairs_.rows = preconditioner_.shared_distribution();
    return std::move(pairs_);
  }

 private:
  // If it fails, what it has found serves as a start.
  bool solve_by_lanczos() {
    pairs_ = lanczos(context_, problem_, preconditioner_, operators_);
    if (pairs_.ritz_values.empty()) return false;
    pairs_.rows = preconditioner_.shared_distribution();
    if (certify(context_.device, problem_, context_.settings.tolerance, pairs_)) {
      pairs_.history.push_back(largest_error_bound());
      return true;
    }
    preconditioner_.kernels().upload(std::exchange(pairs_.vectors, {}).data(), space_.directions(problem_.k));
    space_.advance(problem_.k, {});
    for (ConvergenceTest& test : tests_) test.trust_start();
    return false;
  }

  [[nodiscard]] double largest_error_bound() const {
    return std::ranges::max(pairs_.ritz_values, {}, &RitzValue::error_bound).error_bound();
  }

  void iterate() {
    take_start();
    add_smoothed_guesses();
    widen();
    for (std::vector<int> open = judge(); !open.empty(); open = judge()) {
      const int worst = record(open);
      if (std::ssize(pairs_.history) > context_.settings.max_iterations) fail(worst);
      if (preconditioner_.review(space_.ritz_values()[worst], space_.ritz_values())) forget_history();
      step(open);
      widen();
    }
    record({});
    pairs_.vectors = std::move(space_).take_vectors(problem_.k);
  }

  [[nodiscard]] int tested() const { return static_cast<int>(tests_.size()); }
  [[nodiscard]] int width() const {
    const int wanted = std::max(block_width(problem_.k, preconditioner_.factored()), tested());
    return static_cast<int>(std::min<Index>(wanted, problem_.rows()));
  }

  void take_start() {
    if (problem_.start_columns == 0) return;
    const RawVector<double> own =
        preconditioner_.distribution().own_part(problem_.start.data(), problem_.start_columns);
    preconditioner_.kernels().upload(own.data(), space_.directions(problem_.start_columns));
    space_.advance(problem_.start_columns, {});
  }

  // One application of M to random vectors does more than a step from them, and costs less.
  void add_smoothed_guesses() {
    const int missing = width() - space_.vectors().columns;
    if (missing == 0) return;
    const Block guesses = space_.random_directions(missing, seed_++);
    preconditioner_.apply(guesses, guesses, 0);
    space_.advance(width(), {});
  }

  // Fills X up to its width with random vectors.
  void widen() {
    for (int missing = 0; (missing = width() - space_.vectors().columns) > 0;) {
      space_.random_directions(missing, seed_++);
      // Random vectors in a space with room for them are independent, unless B is singular.
      if (!space_.advance(width(), {}) || width() - space_.vectors().columns == missing) {
        throw BadInput("the mass is not positive definite: it is singular to working precision", {"mass"});
      }
    }
  }

  // The watched pairs that have not converged. The readings of the others go into the result.
  std::vector<int> judge() {
    const std::vector<int> open = ask_tests(&ConvergenceTest::judge);
    return open.empty() ? ask_tests(&ConvergenceTest::confirm) : open;
  }

  std::vector<int> ask_tests(decltype(&ConvergenceTest::judge) question) {
    std::vector<int> open;
    pairs_.ritz_values.resize(problem_.k);
    for (int j = 0; j < tested(); ++j) {
      const auto inspector = [&] {
        return inspect(context_.device, problem_, preconditioner_.distribution(),
                       space_.download(j, 1).data(), 1);
      };
      const std::optional<RitzValue> verdict = (tests_[j].*question)(space_.ritz_values()[j], inspector);
      if (!verdict) open.push_back(j);
      if (j < problem_.k) pairs_.ritz_values[j] = verdict.value_or(space_.ritz_values()[j]);
    }
    return open;
  }

  // Adds this step to the history, and gives the open pair with the largest residual.
  int record(const std::vector<int>& open) {
    const auto bound = [&](int j) { return space_.ritz_values()[j].error_bound(); };
    pairs_.history.push_back(largest_error_bound());
    context_.call.progress("iterating", static_cast<double>(pairs_.history.size()));
    return open.empty() ? 0 : std::ranges::max(open, {}, bound);
  }

  // X becomes the best of span [X P M R]. Converged pairs stay in X, but add no directions.
  void step(std::vector<int> moving) {
    const int keep = std::min(width(), space_.vectors().columns);
    for (int guard = tested(); guard < keep; ++guard) {
      if (!space_.ritz_values()[guard].within(context_.settings.tolerance)) moving.push_back(guard);
    }
    std::erase_if(moving, [&](int j) { return space_.ritz_values()[j].residual == 0; });
    const Block directions = space_.unit_residuals(moving);
    if (!moving.empty()) preconditioner_.apply(directions, directions, space_.values().front());
    const bool finite =
        preconditioner_.wants_inverse_iteration() ? space_.correct(moving) : space_.advance(keep, moving);
    if (!finite) preconditioner_.abandon();
  }

  void forget_history() {
    for (ConvergenceTest& test : tests_) test.forget_history();
  }

  [[noreturn]] void fail(int worst) {
    pairs_.history.pop_back();
    pairs_.preconditioner = preconditioner_.name();
    fail_unconverged(context_, problem_, pairs_, worst, space_.ritz_values()[worst]);
  }

  const Context& context_;
  const Problem& problem_;
  AdaptivePreconditioner preconditioner_;
  Operators operators_;
  Subspace space_;
  std::vector<ConvergenceTest> tests_;
  Eigenpairs pairs_;
  std::uint64_t seed_ = 0;
};

}  // namespace

Eigenpairs lobpcg(const Context& context, const Problem& problem) { return Lobpcg(context, problem).solve(); }

}  // namespace trivet::eigen
