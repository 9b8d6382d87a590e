// Computes the sketches (see sketch.hpp) of many rows at once, in SIMD, as entries for a kd-tree.
#pragma once

#include "plugins/lib/sketch/kd_tree.hpp"
#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels {

using SketchedRow = KdEntry<float, kSketchWidth>;

// Gives each entry the sketch of its row. `from_centre`, if given, gets each row's distance from the centre.
void sketch_rows(const Sketcher& sketcher, const Points& points, std::span<SketchedRow> entries,
                 double* from_centre = nullptr);

}  // namespace trivet::kernels
