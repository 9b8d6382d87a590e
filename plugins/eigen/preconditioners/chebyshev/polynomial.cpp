#include "plugins/eigen/preconditioners/chebyshev/polynomial.hpp"

#include <algorithm>
#include <cmath>

namespace trivet::eigen {
namespace {

// Where a value lies when the cut is taken to 1, and the top to -1.
double argument(const SpectrumBounds& spectrum, double cut, double value) {
  return 1 + 2 * std::max(cut - value, 0.0) / (spectrum.top - cut);
}

}  // namespace

double growth_rate(const SpectrumBounds& spectrum, double cut, double value) {
  return std::acosh(argument(spectrum, cut, value));
}

// With t the shift's argument and rho(k) = T(k, t) / T(k + 1, t), Chebyshev's recurrence for p becomes
//
//   w(k + 1) = 2 rho(k) (N w(k) + S r) - rho(k) rho(k - 1) w(k - 1),   w(1) = rho(0) S r
//
// where N = 2 G width / (top - cut) - 1 is the argument of S A.
std::vector<StepWeights> step_weights(const SpectrumBounds& spectrum, const Polynomial& polynomial,
                                      int first) {
  const double stretch = 2 * spectrum.width() / (spectrum.top - polynomial.cut);
  std::vector<StepWeights> steps(polynomial.degree);
  for (int lane = 0; lane < kMostLanes; ++lane) {
    const std::size_t column = std::min<std::size_t>(first + lane, polynomial.shifts.size() - 1);
    const double t = argument(spectrum, polynomial.cut, polynomial.shifts[column]);
    double rho = 1 / t;
    steps[0].gap[lane] = static_cast<float>(rho);
    for (int k = 1; k < polynomial.degree; ++k) {
      const double before = rho;
      rho = 1 / (2 * t - before);
      steps[k].product[lane] = static_cast<float>(2 * rho * stretch);
      steps[k].gap[lane] = static_cast<float>(2 * rho);
      steps[k].previous[lane] = static_cast<float>(rho * before);
    }
  }
  return steps;
}

}  // namespace trivet::eigen
