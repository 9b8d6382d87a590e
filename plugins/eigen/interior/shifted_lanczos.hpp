// One run of block Lanczos on (A - shift B)^-1 B (Ericsson and Ruhe 1980). Its values are 1 / (value -
// shift), so those of the pencil converge in the order of their distance from the shift.
#pragma once

#include "plugins/eigen/interior/found_pairs.hpp"

namespace trivet::eigen {

// The `count` values nearest the shift, among those from `lower` to `upper` that have not been found.
struct Goal {
  double lower = 0;
  double upper = 0;
  int count = 0;
  double farthest = std::numeric_limits<double>::infinity();  // a value at a greater distance is rounding

  [[nodiscard]] bool holds(double value) const { return value > lower && value <= upper; }
};

// A Ritz value that has not become a pair.
struct Hint {
  double value = 0;
  double just_short = 0;  // a shift on the way to it, before which there is seldom a value
};

struct LanczosRun {
  Candidates converged;
  std::vector<Hint> hints;  // of all pairs sought, the nearest first
  bool stalled = false;     // another run at this shift would do no better
  // A block finds a value no more often than it is wide, and it has found one that often.
  bool may_hide_repeats = false;
};

// The steps of all runs.
struct Steps {
  Index most = 0;
  Index taken = 0;
  std::vector<double> history;  // as in Eigenpairs; a step has the estimate of the next check
};

// What a run for so many values takes at most, while it iterates or while its pairs are accepted.
double run_bytes(Index rows, int count);

// At the pencil's latest shift, and orthogonal to `locked`. Throws Failure once the steps are used up.
LanczosRun shifted_lanczos(ShiftedPencil& pencil, const Goal& goal, std::vector<Block> locked, Steps& steps);

}  // namespace trivet::eigen
