// Block Lanczos on the inverse of the matrix (Grimes, Lewis and Simon 1994). It needs an exact factor, and
// then takes far less arithmetic than LOBPCG for many pairs.
#pragma once

#include "plugins/eigen/methods/operators.hpp"
#include "plugins/eigen/planning/adaptive_preconditioner.hpp"

namespace trivet::eigen {

// The k lowest pairs with their true residuals, which may miss the tolerance, and the steps' history. There
// are no readings if it cannot vouch that they are the lowest.
Eigenpairs lanczos(const Context& context, const Problem& problem, AdaptivePreconditioner& preconditioner,
                   const Operators& operators);

}  // namespace trivet::eigen
