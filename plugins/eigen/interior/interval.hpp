// Every value of an interval. The ranks cut it into slices together, and each searches some with factors of
// its own.
#pragma once

#include "plugins/eigen/interior/interior.hpp"
#include "plugins/eigen/interior/spectrum_search.hpp"

namespace trivet::eigen {

// The pairs with values in the interval, and those within their own rounding of an end. All ranks
// call this, and the first gets them.
std::vector<FoundPair> find_interval(const Communicator& ranks, ShiftedPencil& pencil, SpectrumSearch& search,
                                     const Selection& interval);

}  // namespace trivet::eigen
