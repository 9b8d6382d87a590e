// The two uses of an indefinite factor: a search for pairs, and a check of pairs that iteration has found.
// Both run on the host, whatever the backend.
#pragma once

#include "plugins/eigen/interior/interior.hpp"

namespace trivet::eigen {

SelectedPairs on_factors(const Context& context, Problem problem, const Selection& selection);

// Whether the inertia of A - shift B finds no value that the lowest of `solved` lack, for a shift just above
// the last one sought.
bool count_agrees(const Context& context, Problem whole, const std::vector<Eigenpairs>& solved);

}  // namespace trivet::eigen
