// Checks and reads distances that the user gives. Of a square matrix the upper triangle counts, the diagonal
// is 0, and so is a cell that rounding has taken below 0.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "plugins/lib/distance/metric.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

struct DistanceSurvey {
  double widest = 0;
  bool has_negatives = false;
  std::vector<char> touches_later;  // by row: whether it lies 0 from a later row
};

// Throws BadInput, naming the cell of input `name`, unless there are rows and the distances are finite and,
// to rounding, symmetric, not negative and 0 on the diagonal. With `takes_infinity`, two rows may also be
// infinitely far apart.
DistanceSurvey survey_distances(const Distances& distances, const Device& device, const std::string& name,
                                bool takes_infinity = false);

// Writes out[64 i + j], the distance between the rows down[i] and across[j], of which there are 1 to 64
// each. It is fastest where one list lies before the other, and both count up. It may leave negative cells as
// they are.
void read_distances(const Distances& distances, std::span<const std::int32_t> down,
                    std::span<const std::int32_t> across, double* out);

// Calls `use` with a function from two rows to their distance, for loops that must not ask for the form and
// type at every cell.
template <class Use>
void with_distance(const trivet_value& given, const Use& use) {
  const Index n = given.rows;
  const Index down = given.row_stride;
  const Index across = given.column_stride;
  with_cells(given.dtype, given.data, [&](const auto* cells) {
    if (given.kind == TRIVET_CONDENSED) {
      use([=](Index a, Index b) {
        return a == b ? 0 : std::max(static_cast<double>(cells[Distances::position(n, a, b) * down]), 0.0);
      });
    } else {
      use([=](Index a, Index b) {
        return a == b ? 0
                      : std::max(static_cast<double>(cells[std::min(a, b) * down + std::max(a, b) * across]),
                                 0.0);
      });
    }
  });
}

}  // namespace trivet::kernels
