// The sizes of a pencil's rows, which tell what rounding can do to its values.
#pragma once

#include <cmath>
#include <limits>

#include "plugins/eigen/kernels/linalg.hpp"
#include "trivet/device.hpp"

namespace trivet::eigen {

inline constexpr double kRounding = std::numeric_limits<double>::epsilon();

// What is left of a sum that should vanish, as a share of its terms, if they were printed with fourteen
// digits.
inline constexpr double kNullShare = 1e-12;

struct PencilScales {
  // Weights w(i) such that |x|'|A||x| is at most the sum of w(i) x(i)^2, and the same for B.
  RawVector<double> matrix_weights;
  RawVector<double> mass_weights;
  // Of the ratios of the two, in the rows where both are positive, and the mass is more than rounding.
  double least_ratio = 1;
  double typical_ratio = 1;
  double largest_ratio = 1;
  double longest_row = 1;  // in entries

  // A step along the spectrum that is well beyond the rounding of most values there, and of their counts.
  [[nodiscard]] double margin(double value) const {
    return 0x1p14 * kRounding * (std::abs(value) + typical_ratio);
  }
};

PencilScales pencil_scales(const Device& device, const Csr& matrix, const Csr& mass, bool definite_mass);

}  // namespace trivet::eigen
