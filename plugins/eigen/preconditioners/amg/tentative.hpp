// The tentative restriction of smoothed aggregation: on each aggregate, an orthonormal basis for the
// near-null vectors, by Gram-Schmidt.
#pragma once

#include "plugins/eigen/preconditioners/amg/aggregation.hpp"
#include "plugins/eigen/preconditioners/amg/block_matrix.hpp"

namespace trivet::eigen::amg {

inline constexpr int kMostCandidates = 16;

// Near-null vectors: those of little energy, which the coarse levels must be able to represent.
struct Candidates {
  int count = 0;
  int exact = 0;            // the first so many are represented exactly, the rest as well as the nodes allow
  RawVector<float> values;  // `count` numbers for each unknown
};

struct Tentative {
  BlockMatrix restriction;  // a row for each aggregate, with its members' blocks in order
  Candidates coarse;        // the restriction of the candidates
};

// Where an aggregate's candidates span fewer than `coarse_size` dimensions, the other rows are zero.
Tentative fit_candidates(const Device& device, const BlockShape& fine, const Aggregates& aggregates,
                         const Candidates& candidates, int coarse_size);

}  // namespace trivet::eigen::amg
