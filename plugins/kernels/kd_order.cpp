#include "plugins/kernels/kd_order.hpp"

#include <algorithm>

namespace trivet::kernels {

Buffer<SketchedRow> sketch_rows(const Device& device, const Sketcher& sketcher, const Points& points,
                                std::span<const std::int32_t> rows) {
  constexpr Index kCellsPerTask = 1 << 16;
  Buffer<SketchedRow> sketched(std::ssize(rows));
  device.for_ranges(sketched.size(), kCellsPerTask / points.columns() + 1, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) {
      sketcher.sketch(points, rows[i], sketched[i].at);
      sketched[i].row = rows[i];
    }
  });
  return sketched;
}

std::vector<std::int32_t> kd_order(const Device& device, const Points& points,
                                   std::span<const std::int32_t> rows, std::int32_t tile_rows) {
  Buffer<SketchedRow> sketched = sketch_rows(device, Sketcher(points), points, rows);
  const KdTree tree(device, sketched.span(), {.leaf_size = tile_rows, .full_leaves = true});
  std::vector<std::int32_t> order(rows.size());
  std::ranges::transform(sketched.span(), order.begin(), &SketchedRow::row);
  return order;
}

}  // namespace trivet::kernels
