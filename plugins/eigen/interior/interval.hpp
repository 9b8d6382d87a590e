// Every value of an interval. The ranks cut it into slices together, and each searches some with factors of
// its own.
#pragma once

#include "plugins/eigen/interior/spectrum_search.hpp"

namespace trivet::eigen {

// The pairs with values from `lower` to `upper`, and those within their own rounding of an end. All ranks
// call this, and the first gets them.
std::vector<FoundPair> find_interval(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search,
                                     double lower, double upper);

}  // namespace trivet::eigen
