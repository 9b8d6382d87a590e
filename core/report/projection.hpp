// Places rows in a plane, for a picture.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/data/value.hpp"

namespace trivet::report {

struct Projection {
  std::array<std::string, 2> titles;
  std::array<std::vector<double>, 2> coordinates;
};

// These rows of a matrix or of a table's number columns, on their two leading principal axes. Two columns are
// shown as they are. A table's columns count by their ranges, and its gaps as their means. Gives no
// coordinates if there is no number column.
Projection project(const core::Value& points, const std::vector<Index>& rows);

// These rows of points under the haversine metric, with east to the right and north up.
Projection map_of(const core::Value& points, const std::vector<Index>& rows);

}  // namespace trivet::report
