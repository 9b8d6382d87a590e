#include "plugins/lib/search/range/box_tree.hpp"

#include "plugins/lib/base/collect.hpp"

namespace trivet::kernels {

static_assert(kTreeLeafSites <= kMostBlockPoints);

BoxTree::BoxTree(const Device& device, const IndexedSites& sites)
    : view_(view_of(sites.walker)),
      columns_(sites.points.columns()),
      norm_(sites.points.norm()),
      kernels_(box_kernels(norm_, columns_)),
      diagonals_(nodes().size()) {
  for_all(device, nodes().size(), [&](Index node) {
    diagonals_[node] = reduced_distance(norm_, view_.high(node), view_.low(node), columns_);
  });
}

double BoxTree::total_within(double limit) const {
  if (norm_ != Norm::kL2 || limit == kInfinity) return limit;
  double total = limit * limit;
  while (std::sqrt(total) <= limit) total = std::nextafter(total, kInfinity);
  while (std::sqrt(total) > limit) total = std::nextafter(total, 0.0);
  return total;
}

}  // namespace trivet::kernels
