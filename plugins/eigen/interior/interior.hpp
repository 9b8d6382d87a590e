// Pairs of A x = value B x anywhere in the spectrum, by shifted block Lanczos on a symmetric indefinite
// factor (Grimes, Lewis and Simon 1994).
//
// By Sylvester's law, the negative pivots of A - shift B count the values below the shift. So two factors
// tell how many values lie between their shifts, and a search goes on until it has found as many.
#pragma once

#include <optional>

#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// Which pairs are sought. Their number, but for an interval, and the tolerance are the problem's target.
struct Selection {
  enum class Kind {
    kSmallest,
    kLargest,
    kNearest,   // to `shift`
    kInterval,  // from `lower` to `upper`, both included
    kBuckling,  // the least positive, where A is positive definite and B is any symmetric matrix
  };

  Kind kind = Kind::kSmallest;
  double shift = 0;  // these three are in the problem's units
  double lower = 0;
  double upper = 0;
  bool check_count = false;  // an interval always has its count checked
  double precision = 0;      // the share by which the entries of A are known to be rounded, for an interval
};

struct SelectedPairs {
  // Ascending, and converged. They are fewer than sought only if no more exist. Every rank has all values;
  // the first has the whole vectors, and the others none. The vectors are B-orthonormal, or A-orthonormal in
  // buckling.
  Eigenpairs pairs;
  std::vector<double> errors;    // how far each value can be from an eigenvalue
  std::optional<Index> counted;  // how many of the values the factors' inertia has confirmed
};

// A is any symmetric matrix, and B is positive semidefinite but in buckling. The problem need not be
// connected, and may be of any size. All of `context.ranks` call this. Throws BadInput if A and B have a
// common null vector or are not as the selection needs, and Failure if memory is short or the count is not
// met.
SelectedPairs solve_by_shifts(const Context& context, const Problem& problem, const Selection& selection);

// How many values lie below `value`, for a check of pairs that another method found. One within rounding of
// `value` counts as below it. All of `context.ranks` call this.
Index count_below(const Context& context, const Problem& problem, double value);

}  // namespace trivet::eigen
