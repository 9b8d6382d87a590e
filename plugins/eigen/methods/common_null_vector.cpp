// Looks for a null vector of both A and B, which an iteration without a factor passes over.
//
// Preconditioned conjugate gradients minimise v'Cv for C = A + weight B, from a random v. If C is definite, v
// goes to zero. Otherwise it keeps a part in the null space, and only v'Cv goes to zero.
#include <algorithm>
#include <array>
#include <cmath>

#include "plugins/eigen/methods/methods.hpp"

namespace trivet::eigen {
namespace {

// The lowest value that is no zero mode. It lifts those, and leaves C close to what the preconditioner
// inverts.
double mass_weight(const Eigenpairs& found) {
  constexpr double kZeroShare = 1e-6;
  const double last = std::abs(found.ritz_values.back().value);
  for (const RitzValue& ritz : found.ritz_values) {
    if (ritz.value > kZeroShare * last) return ritz.value;
  }
  return last;
}

}  // namespace

bool meets_common_null_vector(const Iteration& iteration, const Eigenpairs& found) {
  constexpr Index kLeastSteps = 50;
  // A random vector has about 1 in each direction, and under a thousandth by a chance of as much.
  constexpr double kVanished = 1e-6;
  constexpr double kNullShare = 1e-12;  // of the least entry on C's diagonal
  const auto& [context, problem, kernels, operators, preconditioner, rows] = iteration;
  const double weight = mass_weight(found);
  double softest = kInfinity;
  for (Index row = 0; row < problem.rows(); ++row) {
    softest = std::min(softest, problem.diagonal[row] + weight * problem.mass_diagonal(row));
  }
  std::vector<BlockBuffer> room(6, BlockBuffer(kernels, kernels.rows()));
  const Block v = room[0].reshape(1);
  const Block cv = room[1].reshape(1);
  const Block p = room[2].reshape(1);
  const Block cp = room[3].reshape(1);
  const Block z = room[4].reshape(1);
  const auto add = [&](Block one, double factor, Block other, Block sum) {
    DenseMatrix factors(2, 1);
    factors.cells = {1, factor};
    iteration.kernels.combine(std::array{one, other}, factors, std::array{sum});
  };
  const auto multiply = [&](Block x, Block cx) {
    iteration.operators.multiply(x, cx);
    add(cx, weight, iteration.operators.times_mass(x, room[5]), cx);
  };
  kernels.fill_random(v, 0);
  multiply(v, cv);
  for (Index step = 0; step < kLeastSteps + 2 * std::ssize(found.history); ++step) {
    context.call.check_stop();
    const DenseMatrix sums = kernels.gram(std::array{v, cv}, std::array{v, cv});
    if (sums(0, 0) <= kVanished) return false;
    if (sums(0, 1) <= kNullShare * softest * sums(0, 0)) return true;
    const Block direction = step == 0 ? p : z;
    kernels.pick(cv, std::array{Pick{0, 1 / std::sqrt(sums(1, 1))}}, {}, direction);
    preconditioner.apply(direction, direction, 0);
    if (step > 0) {
      const DenseMatrix along = kernels.gram(std::array{z, p}, std::array{cp});
      add(z, -along(0, 0) / along(1, 0), p, p);
    }
    multiply(p, cp);
    const DenseMatrix slopes = kernels.gram(std::array{cv, cp}, std::array{p});
    if (!(slopes(1, 0) > 0)) return true;
    add(v, -slopes(0, 0) / slopes(1, 0), p, v);
    add(cv, -slopes(0, 0) / slopes(1, 0), cp, cv);
  }
  return false;
}

}  // namespace trivet::eigen
