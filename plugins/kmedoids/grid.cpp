#include "plugins/kmedoids/grid.hpp"

#include <algorithm>

#include "plugins/lib/distance/lines.hpp"

namespace trivet::kmedoids {

// A few steps of Badoiu and Clarkson's method for the smallest ball around a sample: move ever less towards
// the farthest point.
std::vector<double> grid_origin(const kernels::PairDistances& sites) {
  constexpr Index kSampleCells = 1 << 14;
  constexpr int kSteps = 24;
  const Index columns = sites.columns();
  const Index count =
      std::min(sites.size(), std::clamp<Index>(kSampleCells / columns, 32, 32 + sites.size() / 8));
  std::vector<double> sample(count * columns);
  std::vector<double> origin(columns);
  std::vector<const double*> rows(count);
  for (Index i = 0; i < count; ++i) {
    rows[i] = &sample[i * columns];
    sites.points()->read(sites.row(i * sites.size() / count), &sample[i * columns]);
    for (Index c = 0; c < columns; ++c) origin[c] += rows[i][c] / static_cast<double>(count);
  }
  std::vector<double> reduced(count);
  for (int step = 0; step < kSteps; ++step) {
    kernels::line_loops<double>().reduced_distances(kernels::Norm::kL2, origin.data(), rows, columns,
                                                    reduced.data());
    const double* farthest = rows[std::ranges::max_element(reduced) - reduced.begin()];
    for (Index c = 0; c < columns; ++c) origin[c] += (farthest[c] - origin[c]) / (step + kSteps / 2.0);
  }
  return origin;
}

}  // namespace trivet::kmedoids
