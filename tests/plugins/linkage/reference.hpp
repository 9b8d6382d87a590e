// Ward's, average and complete linkage by their definition, in whole numbers, with none of the product's
// code.
#pragma once

#include <string>
#include <vector>

#include "tests/support/plain_distances.hpp"

namespace trivet::tests {

// SciPy's linkage matrix, row after row. Under "ward" the table's keys are squared distances. It throws if
// the terms span too many bits for its sums to be exact.
std::vector<double> reference_tree(const PairTable& table, const std::string& method);

}  // namespace trivet::tests
