// Applies the option `missing`.
#pragma once

#include "core/binding/binding.hpp"

namespace trivet::core {

// Refuses infinities. Gaps are refused, passed on, or dropped with their rows, as `missing` says.
void treat_gaps(Binding& binding, Missing missing, const Plan& plan, const files::Control& control);

// Where square distances have one triangle filled and only gaps in the other, keeps the first, condensed.
void take_lone_triangle(Binding& binding, const files::Control& control);

// Drops the rows of distances that are all gaps, which is how a dropped row is written.
void drop_blank_distances(Binding& binding, const files::Control& control);

// Keeps the rows at these positions.
void keep_rows(Binding& binding, const std::vector<Index>& positions, const files::Control& control);

}  // namespace trivet::core
