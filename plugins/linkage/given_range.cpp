#include "plugins/linkage/given_range.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "plugins/lib/distance/given_distances.hpp"

namespace trivet::linkage {
namespace {

// Of a row's distances to the later rows, without those of 0.
struct Extent {
  double least = kInfinity;
  double greatest = 0;
};

}  // namespace

bool sums_may_round(const Device& device, Criterion criterion, const kernels::PairDistances& pairs) {
  if (!pairs.distances() || !sums_pairs(criterion)) return false;
  const Index rows = pairs.size();
  const trivet_value& given = pairs.distances()->raw();
  std::vector<Extent> extents(rows);
  constexpr Index kRowsPerTask = 64;
  kernels::with_distance(given, [&](const auto& distance) {
    device.for_ranges(rows, kRowsPerTask, [&](Range some, int /*worker*/) {
      for (Index a = some.begin; a < some.end; ++a) {
        Extent extent;
        for (Index b = a + 1; b < rows; ++b) {
          const double cell = distance(a, b);
          extent = {std::min(extent.least, cell > 0 ? cell : kInfinity), std::max(extent.greatest, cell)};
        }
        extents[a] = extent;
      }
    });
  });
  const auto nearest = std::ranges::min_element(extents, {}, &Extent::least);

  constexpr double kLeastSquared = 1e-137;  // as for the cells of points
  if (is_ward(criterion) && nearest->least < kLeastSquared) {
    const Index a = nearest - extents.begin();
    Index b = a + 1;
    while (pairs.reduced_distance(a, b) != nearest->least) ++b;
    throw BadInput(fmt::format("{} is too small for Ward's method, which squares it. Scale the distances up, "
                               "or set those below 1e-137 to 0.",
                               nearest->least),
                   {"distances", a, b});
  }
  // A link has 106 bits, of which the least term takes 53, and the roundings that its second part gathers a
  // few.
  constexpr double kWidestSpan = 0x1p50;
  const double most_pairs = 0.25 * static_cast<double>(rows) * static_cast<double>(rows);
  return criterion == Criterion::kAverage &&
         std::ranges::max(extents, {}, &Extent::greatest).greatest * most_pairs >
             kWidestSpan * nearest->least;
}

}  // namespace trivet::linkage
