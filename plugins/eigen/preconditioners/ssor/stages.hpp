// Multicolour ordering of a bordered matrix, for SSOR on a device that solves thousands of rows at once. Rows
// of one colour share no entry, so a triangular solve takes one parallel stage for each colour.
#pragma once

#include "plugins/eigen/preconditioners/ssor/bordered.hpp"

namespace trivet::eigen {

struct StagedRow {
  double diagonal = 0;
  double mass_diagonal = 0;
  std::int32_t original = 0;  // the caller's row
};

// No entry joins two rows of one stage. A stage holds one colour of all the blocks, side by side; the
// border's colours come last.
struct StagedMatrix {
  std::vector<Range> stages;
  std::vector<StagedRow> rows;
  SparseRows lower;  // strictly, as is the next
  SparseRows upper;
};

StagedMatrix in_stages(const Device& device, const BorderedMatrix& matrix);

}  // namespace trivet::eigen
