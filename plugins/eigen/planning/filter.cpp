#include "plugins/eigen/planning/filter.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/eigen/planning/costs.hpp"

namespace trivet::eigen {
namespace {

// All gains are in e-folds. With less than this, q comes near to zero above the cut.
constexpr double kLeastGain = 2;
// What float32 can take off a residual at once.
constexpr double kMostGain = 13;
// By which the lowest vector's roundings may outgrow another's, before they swamp that one's direction.
constexpr double kMostLead = 20;
// A step of LOBPCG costs more than this many products. Beyond the most it costs nothing beside them, and only
// helps.
constexpr double kLeastDegree = 10;
constexpr double kMostDegree = 256;

// The lowest cut that gives `value` the least gain. Some of the way to the top is damped, whatever the block.
double cut_above(const SpectrumBounds& spectrum, double cut, double value, double degree) {
  constexpr double kLeastDampedShare = 0.01;
  cut = std::max(cut, value + (spectrum.top - value) * std::pow(std::tanh(kLeastGain / degree / 2), 2));
  return std::min(cut, std::lerp(spectrum.top, value, kLeastDampedShare));
}

}  // namespace

// Most spectra have values two deviations below their mean. Nothing else is known yet, so float32's range
// must allow for a value at the very bottom.
Polynomial first_filter(const SpectrumBounds& spectrum) {
  constexpr double kFirstDegree = 18;
  constexpr double kDeviations = 2;
  constexpr double kLeastShareOfMean = 0.25;
  constexpr double kLargestExponent = 60;
  const double guess = std::max(spectrum.mean - kDeviations * spectrum.deviation,
                                std::lerp(spectrum.bottom, spectrum.mean, kLeastShareOfMean));
  const double cut = cut_above(spectrum, guess, spectrum.bottom, kFirstDegree);
  const double degree =
      std::min(kFirstDegree, kLargestExponent / growth_rate(spectrum, cut, spectrum.bottom));
  return {cut, static_cast<int>(degree), {cut}};
}

// Early Ritz values are far too high, so the degree at most doubles the products so far.
Polynomial next_filter(const SpectrumBounds& spectrum, std::span<const RitzValue> block,
                       std::span<const MovingColumn> moving, Index products) {
  constexpr double kMargin = 2.5;  // for the 1/2 in T(k, t) = exp(k rate) / 2, and for luck
  const double most = std::clamp(2.0 * static_cast<double>(products), kLeastDegree, kMostDegree);
  double highest = block.front().value;
  for (const auto& [column, tolerance] : moving) {
    if (std::isfinite(tolerance)) highest = std::max(highest, block[column].value);
  }
  const double cut = cut_above(spectrum, block.back().value, highest, most);
  double degree = kLeastDegree;
  for (const auto& [column, tolerance] : moving) {
    if (!std::isfinite(tolerance)) continue;
    const RitzValue& ritz = block[column];
    const double gain =
        std::fmin(std::max(std::log(ritz.relative() / tolerance), kLeastGain) + kMargin, kMostGain);
    degree = std::max(degree, gain / growth_rate(spectrum, cut, ritz.value));
  }
  degree = std::min({degree, most, kMostLead / growth_rate(spectrum, cut, block.front().value)});
  Polynomial filter{cut, static_cast<int>(std::ceil(degree))};
  for (const MovingColumn& one : moving) filter.shifts.push_back(std::min(block[one.column].value, cut));
  return filter;
}

// It divides the condition number by nearly the square of its degree.
Polynomial inverse_polynomial(const SpectrumBounds& spectrum) {
  return {cut_above(spectrum, 0, 0, kInverseDegree), kInverseDegree, {0}};
}

}  // namespace trivet::eigen
