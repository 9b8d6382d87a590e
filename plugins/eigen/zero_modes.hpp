// Tells which values are zero but for rounding: that of float64, or that of the few digits that the matrix
// was written with.
//
// Entries that are off by a share p move a value by up to p |x|'|A||x|. A free body's rigid motions then come
// out to either side of zero, and a negative one must not be taken for an unstable motion.
#pragma once

#include "plugins/eigen/results.hpp"

namespace trivet::eigen {

// One for each of `chosen`. All ranks call it.
std::vector<bool> find_zero_modes(const Call& call, const Inputs& inputs, const Solution& solution,
                                  const std::vector<Found>& chosen);

void note_zero_modes(const Call& call, const std::vector<bool>& zero);

}  // namespace trivet::eigen
