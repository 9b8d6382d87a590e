// Given distances may span more than exact sums and squares can hold.
#pragma once

#include "plugins/lib/distance/pairs.hpp"
#include "plugins/linkage/links/criterion.hpp"

namespace trivet::linkage {

// Whether a sum between two clusters could round. Under a metric none can in practice, since rows that lie
// that much nearer than others merge long before. Throws BadInput for a distance whose square Ward's method
// would lose.
bool sums_may_round(const Device& device, Criterion criterion, const kernels::PairDistances& pairs);

}  // namespace trivet::linkage
