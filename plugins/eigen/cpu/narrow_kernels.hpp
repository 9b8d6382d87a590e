// Products with blocks whose rows fit one vector. Packing those would cost as much as multiplying them.
#pragma once

#include "plugins/eigen/kernels/linalg.hpp"
#include "trivet/device.hpp"

namespace trivet::eigen {

// Whether they are one or two such blocks.
bool are_narrow(Blocks blocks);

// sums += left' right, for narrow `right`.
void add_narrow_gram(Blocks left, Blocks right, Range rows, double* sums);
// out = in weights, for narrow `out`, which may be among `in`.
void combine_narrow(Blocks in, const double* weights, Range rows, Blocks out);

}  // namespace trivet::eigen
