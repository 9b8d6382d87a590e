// Preconditioned conjugate gradients, or steepest descent, on the Rayleigh quotient mu(x) = x'Ax / x'Bx
// (Bradbury and Fletcher 1966), for one pair after the other:
//
//   f = (A - mu B) x,   z = M f,   p = z - beta p,   x = the lower Ritz vector of span [x p]
//
// beta makes the directions conjugate in A - mu B, and is 0 for descent. Later pairs are sought B-orthogonal
// to those found.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/methods/subspace.hpp"
#include "plugins/eigen/problem/convergence.hpp"

namespace trivet::eigen {
namespace {

DenseMatrix column_of(std::initializer_list<double> cells) {
  DenseMatrix column(static_cast<int>(cells.size()), 1);
  column.cells = cells;
  return column;
}

// The vectors V found so far. Later ones are sought B-orthogonal to them.
class Deflation {
 public:
  Deflation(DistributedKernels& kernels, const Operators& operators)
      : kernels_(kernels), operators_(operators), v_(kernels, kernels.rows()), spare_(v_), bv_room_(v_) {}

  [[nodiscard]] Block vectors() const { return v_.get(); }

  void add(Block x) {
    const int count = v_.get().columns + 1;
    DenseMatrix identity(count, count);
    for (int j = 0; j < count; ++j) identity(j, j) = 1;
    kernels_.combine(side_by_side({v_.get(), x}), identity, std::array{spare_.reshape(count)});
    std::swap(v_, spare_);
    bv_ = operators_.times_mass(v_.get(), bv_room_);
  }

  // z -= V V'B z.
  void project_vector(Block z) { subtract(v_.get(), bv_, z); }
  // f -= B V V'f, which leaves the gradient within the space searched.
  void project_gradient(Block f) { subtract(bv_, v_.get(), f); }

 private:
  void subtract(Block along, Block measured_by, Block vector) {
    if (along.columns == 0) return;
    const DenseMatrix parts = kernels_.gram(std::array{measured_by}, std::array{vector});
    DenseMatrix coefficients(along.columns + 1, 1);
    for (int j = 0; j < along.columns; ++j) coefficients(j, 0) = -parts(j, 0);
    coefficients(along.columns, 0) = 1;
    kernels_.combine(std::array{along, vector}, coefficients, std::array{vector});
  }

  DistributedKernels& kernels_;
  const Operators& operators_;
  BlockBuffer v_, spare_, bv_room_;
  Block bv_;
};

class RayleighDescent : Iteration {
 public:
  explicit RayleighDescent(const Iteration& iteration)
      : Iteration(iteration),
        k_(problem.target.count),
        bounds_(inspection_bounds(problem)),
        found_(kernels, operators),
        bx_room_(kernels, kernels.rows()),
        bp_room_(bx_room_),
        spare_(bx_room_) {
    for (Block* vector : {&x_, &f_, &z_, &p_, &ap_}) {
      *vector = {cells_.emplace_back(kernels.allocate(kernels.rows())).get(), kernels.rows(), 1};
    }
  }

  // A descent from a start vector may end in a pair that is not the smallest one left. So the search goes on
  // until a descent from a random vector has ended no lower than k of the values found.
  Eigenpairs solve() {
    for (int j = 0; j < std::min(problem.start_columns, k_); ++j) {
      if (take_start(j) && !descend()) return std::move(pairs_);
    }
    while (std::ssize(values_) < problem.rows()) {
      kernels.fill_random(x_, values_.size());
      normalise();
      if (!descend()) return std::move(pairs_);
      const double latest = values_.back();
      const double ceiling = latest + problem.target.tolerance * std::abs(latest);
      if (std::ranges::count_if(values_, [&](double value) { return value <= ceiling; }) >= k_) break;
    }
    return finish();
  }

 private:
  // False if the vectors found already hold it.
  bool take_start(int column) {
    constexpr double kLeastShare = 1e-12;  // of its squared length
    RawVector<double> cells(kernels.rows());
    for (Index i = 0; i < kernels.rows(); ++i)
      cells[i] = problem.start[kernels.distribution().row(i) * problem.start_columns + column];
    kernels.upload(cells.data(), x_);
    const double whole = kernels.gram(std::array{x_}, std::array{operators.times_mass(x_, bx_room_)})(0, 0);
    return normalise() > kLeastShare * whole;
  }

  // Makes x a unit vector of the space searched and sets mu. Returns the x'Bx that it had there.
  double normalise() {
    found_.project_vector(x_);
    found_.project_vector(x_);
    operators.multiply(x_, f_);
    const DenseMatrix sums = kernels.gram(std::array{x_}, std::array{f_, operators.times_mass(x_, bx_room_)});
    if (sums(0, 1) > 0)
      kernels.combine(std::array{x_}, column_of({1 / std::sqrt(sums(0, 1))}), std::array{x_});
    mu_ = sums(0, 0) / sums(0, 1);
    return sums(0, 1);
  }

  // Moves x to a pair, and adds it to those found. It gives up among values so near to zero that rounding
  // mixes their vectors, where even a factor has not helped: that takes a block.
  bool descend() {
    constexpr double kNearZero = 1000;  // zero levels
    constexpr Index kMostStepsNearZero = 50;
    // `finish` may mix up to k vectors of one value, and with them their residuals.
    const double share = k_ == 1 && problem.start_columns == 0 ? 1 : 0.5 / std::sqrt(k_);
    const double tolerance = share * problem.target.tolerance;
    ConvergenceTest test(bounds_, tolerance);
    const bool conjugate = context.settings.method == Method::kCg;
    const double zero_level = 4 * std::max(problem.laplacian.zero_level,
                                           std::numeric_limits<double>::epsilon() * problem.least_ratio);
    bool has_direction = false;
    Index steps_near_zero = 0;
    preconditioner.forget_history();
    for (Index step = 0;; ++step) {
      RitzValue ritz = read_gradient();
      if (operators.settle_penalty_rows(x_, f_, std::array{mu_}, spare_)) ritz = read_gradient();
      if (test.judge(ritz, [&] { return inspect_x(ritz); })) break;
      if (step == context.settings.max_iterations) {
        fail(context.settings, problem,
             {static_cast<int>(values_.size()), ritz, tolerance, step, preconditioner.name()});
      }
      if (preconditioner.factored() && std::abs(mu_) <= kNearZero * zero_level &&
          ++steps_near_zero > kMostStepsNearZero)
        return false;
      record(pairs_, ritz.error_bound());
      if (preconditioner.review(ritz, {})) {
        test.forget_history();
        has_direction = false;
      }
      precondition_gradient(ritz.residual);
      if (preconditioner.factored() && std::abs(mu_) <= zero_level) {
        // Rounding decides the quotient here, and its minimum would trade an accurate zero mode for a rough
        // one. Inverse iteration, x -= M f, cannot do that.
        kernels.combine(std::array{x_, z_}, column_of({1, -ritz.residual}), std::array{x_});
        normalise();
        has_direction = false;
      } else {
        choose_direction(conjugate && has_direction && step % context.settings.restart != 0);
        minimise_along_direction();
        has_direction = true;
      }
    }
    found_.add(x_);
    values_.push_back(mu_);
    return true;
  }

  // f = (A - mu B) x.
  RitzValue read_gradient() {
    operators.multiply(x_, f_);
    bx_ = operators.times_mass(x_, bx_room_);
    ResidualSquares squares = kernels.residuals(f_, bx_, std::array{mu_});
    if (found_.vectors().columns > 0) {
      found_.project_gradient(f_);
      squares.residual[0] = kernels.gram(std::array{f_}, std::array{f_})(0, 0);
    }
    return {mu_, std::sqrt(squares.residual[0]), std::sqrt(squares.weighted[0])};
  }

  // z = M f / |f|.
  void precondition_gradient(double length) {
    kernels.pick(f_, std::array{Pick{0, 1 / length}}, {}, z_);
    preconditioner.apply(z_, z_, mu_);
    found_.project_vector(z_);
  }

  // p = z - beta p, made B-orthogonal to x, with beta = z'(A - mu B) p / p'(A - mu B) p.
  void choose_direction(bool conjugate) {
    if (conjugate) {
      const DenseMatrix sums = kernels.gram(std::array{x_, z_, p_}, std::array{bx_, ap_, bp_});
      const double curvature = sums(2, 1) - mu_ * sums(2, 2);
      const double beta = curvature > 0 ? (sums(1, 1) - mu_ * sums(1, 2)) / curvature : 0;
      xbx_ = sums(0, 0);
      const double along_x = (sums(1, 0) - beta * sums(2, 0)) / xbx_;
      kernels.combine(std::array{x_, z_, p_}, column_of({-along_x, 1, -beta}), std::array{p_});
    } else {
      const DenseMatrix sums = kernels.gram(std::array{x_, z_}, std::array{bx_});
      xbx_ = sums(0, 0);
      kernels.combine(std::array{x_, z_}, column_of({-sums(1, 0) / xbx_, 1}), std::array{p_});
    }
    // A nearly singular M magnifies the modes found so much that one projection leaves a part of them.
    found_.project_vector(p_);
  }

  // x becomes the lower Ritz vector of span [x p].
  void minimise_along_direction() {
    operators.multiply(p_, ap_);
    bp_ = operators.times_mass(p_, bp_room_);
    const DenseMatrix sums = kernels.gram(std::array{x_, p_}, std::array{f_, ap_, bp_});
    if (!std::isfinite(sums(1, 1))) {
      throw Failure(std::string("the preconditioner ") + preconditioner.name() +
                    " broke down on this matrix. Choose another");
    }
    Pencil pencil{DenseMatrix(2, 2), DenseMatrix(2, 2)};
    pencil.mass.cells = {xbx_, 0, sums(0, 2), sums(1, 2)};
    pencil.stiffness.cells = {sums(0, 0) + mu_ * xbx_, 0, sums(1, 0) + mu_ * sums(0, 2), sums(1, 1)};
    const RitzStep lower = ritz_step(context.call, pencil.stiffness,
                                     orthonormal_basis(context.call, pencil.mass, 1).all, 1, 0, {});
    kernels.combine(std::array{x_, p_}, lower.coefficients, std::array{x_});
    mu_ = lower.values[0];
  }

  // The true residual holds the errors of the vectors found, which `finish` removes. Until then, a gradient
  // far below it counts as being at the rounding level.
  RitzValue inspect_x(const RitzValue& deflated) {
    constexpr double kFarBelow = 1e-3;
    RawVector<double> cells(kernels.rows());
    kernels.download(x_, cells.data());
    RitzValue ritz = inspect(context.device, problem, kernels.distribution(), cells.data(), 1);
    ritz.at_rounding = ritz.at_rounding || deflated.residual < kFarBelow * ritz.residual;
    return ritz;
  }

  // A Rayleigh-Ritz step on all the vectors found orders them, and gives their true residuals.
  Eigenpairs finish() {
    cells_.clear();
    Subspace space(context.call, kernels, operators);
    const Block all = found_.vectors();
    kernels.pick(all, successive_columns(0, all.columns), {}, space.directions(all.columns));
    if (!space.advance(k_, {}) || space.vectors().columns < k_) {
      throw Failure("the vectors found are not independent. Leave method at its default");
    }
    pairs_.ritz_values = space.ritz_values();
    pairs_.vectors = std::move(space).take_vectors(k_);
    return std::move(pairs_);
  }

  int k_;
  InspectionBounds bounds_;
  Deflation found_;
  BlockBuffer bx_room_, bp_room_, spare_;
  std::vector<std::shared_ptr<double>> cells_;
  Block x_, f_, z_, p_, ap_, bx_, bp_;
  double mu_ = 0;
  double xbx_ = 1;
  std::vector<double> values_;
  Eigenpairs pairs_{.rows = rows};
};

}  // namespace

Eigenpairs rayleigh_descent(const Iteration& iteration) { return RayleighDescent(iteration).solve(); }

}  // namespace trivet::eigen
