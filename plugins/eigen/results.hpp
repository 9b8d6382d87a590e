// Turns the pairs of all components into the outputs of a call.
#pragma once

#include "plugins/eigen/problem/problem.hpp"
#include "plugins/lib/linalg/sparse/components.hpp"

namespace trivet::eigen {

// The user's matrices are those that were solved times 2 to these powers, which are even.
struct Exponents {
  int matrix = 0;
  int mass = 0;
};

// Reports the k smallest. `solved` has an item for each component, with all its readings and this rank's
// rows.
void report(const Call& call, const Components& components, const std::vector<Eigenpairs>& solved, int k,
            Exponents exponents);

}  // namespace trivet::eigen
