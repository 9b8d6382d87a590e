// Tells from a matrix's entries how many digits it was made or written with.
#pragma once

#include <span>

namespace trivet::eigen {

// The share by which the entries were rounded, from a sample. It is 0 if they have all of float64's digits,
// or so few that they must be exact. Some entries may be sums of rounded ones, and have more.
double source_precision(std::span<const double> entries);

}  // namespace trivet::eigen
