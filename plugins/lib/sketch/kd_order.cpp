#include "plugins/lib/sketch/kd_order.hpp"

#include <algorithm>

#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels {

std::vector<std::int32_t> kd_order(const Device& device, const Points& points,
                                   std::span<const std::int32_t> rows, std::int32_t tile_rows) {
  constexpr Index kCellsPerTask = 1 << 16;
  const Sketcher sketcher(points);
  Buffer<SketchedRow> sketched(std::ssize(rows));
  device.for_ranges(sketched.size(), kCellsPerTask / points.columns() + 1, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) sketched[i].row = rows[i];
    sketcher.sketch(points, sketched.span().subspan(range.begin, range.size()));
  });
  // Each round cuts every part into at most four of whole tiles, side by side.
  Index part = tile_rows;
  while (part < sketched.size()) part *= 4;
  for (; part > tile_rows; part /= 4) {
    device.for_ranges(sketched.size(), part, [&](Range range, int /*worker*/) {
      grow_kd_tree(sketched.span().subspan(range.begin, range.size()), part / 4, KdCuts::kToFillLeaves);
    });
  }
  std::vector<std::int32_t> order(rows.size());
  std::ranges::transform(sketched.span(), order.begin(), &SketchedRow::row);
  return order;
}

}  // namespace trivet::kernels
