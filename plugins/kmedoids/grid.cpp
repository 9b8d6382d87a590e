#include "plugins/kmedoids/grid.hpp"

#include <algorithm>

namespace trivet::kmedoids {

// A few steps of Badoiu and Clarkson's method for the smallest ball around a sample: move ever less towards
// the farthest point.
std::vector<double> grid_origin(const kernels::Pairs& sites) {
  constexpr Index kSampleCells = 1 << 14;
  constexpr int kSteps = 24;
  const Index columns = sites.columns();
  const Index count = std::min(sites.size(), std::max<Index>(32, kSampleCells / columns));
  std::vector<double> sample(count * columns);
  std::vector<double> origin(columns);
  for (Index i = 0; i < count * columns; ++i) {
    sample[i] = (*sites.points())(sites.row(i / columns * sites.size() / count), i % columns);
    origin[i % columns] += sample[i] / static_cast<double>(count);
  }
  std::vector<double> gaps(count);
  for (int step = 0; step < kSteps; ++step) {
    for (Index i = 0; i < count; ++i) {
      gaps[i] = kernels::gap(kernels::Norm::kL2, &sample[i * columns], origin.data(), columns);
    }
    const double* farthest = &sample[(std::ranges::max_element(gaps) - gaps.begin()) * columns];
    for (Index c = 0; c < columns; ++c) origin[c] += (farthest[c] - origin[c]) / (step + kSteps / 2.0);
  }
  return origin;
}

}  // namespace trivet::kmedoids
