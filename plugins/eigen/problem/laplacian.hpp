// Recognises a graph Laplacian D - W, and finds those of its zero modes that need no iteration.
//
// Its constant vector has the value 0, which the rounding of the entries moves by up to eps 1'|A|1 / 1'B1.
// Smaller values cannot even be ordered beside that one: they are numerical zero modes. Gaussian weights,
// which span a hundred decades, make dozens of them: one for each group of rows that hangs on the others by
// weights below that level.
#pragma once

#include <optional>

#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// All fields are zero unless every entry off the diagonal is negative or zero.
LaplacianBounds laplacian_bounds(const Csr& matrix, const std::optional<Csr>& mass);

// Heavier components cannot round a light one's entries, so it has a lower level if it is a Laplacian by
// itself.
double component_zero_level(const Problem& whole, std::span<const std::int32_t> rows);

// The indicator vectors of the most isolated groups, if weights below the zero level part the rows into as
// many groups as pairs are sought. The residuals are not yet measured.
std::optional<Eigenpairs> isolated_groups(const Device& device, const Problem& problem);

}  // namespace trivet::eigen
