#include "plugins/lib/search/range/box_tree.hpp"

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

namespace trivet::kernels {

static_assert(kTreeLeafSites <= kMostBlockPoints && kMostTreeColumns <= kMostBoxedColumns);

BoxTree::BoxTree(const Device& device, const IndexedSites& sites)
    : nodes_(sites.walker.tree),
      columns_(sites.points.columns()),
      norm_(sites.points.norm()),
      kernels_(box_kernels(norm_, columns_)),
      stride_(sites.walker.rows.size() + kBlockPadding),
      cells_(columns_ * stride_),
      boxes_(2 * columns_ * nodes_.size()),
      diagonals_(nodes_.size()) {
  const Buffer<std::int32_t>& rows = sites.walker.rows;
  device.for_ranges(rows.size(), kLightGrain, [&](Range range, int /*worker*/) {
    with_reader(sites.points, [&](auto read) {
      for (Index site = range.begin; site < range.end; ++site) {
        const auto* row = read(rows[site]);
        for (Index c = 0; c < columns_; ++c) cells_[c * stride_ + site] = row[c];
      }
    });
  });
  for (Index c = 0; c < columns_; ++c) std::fill_n(&cells_[c * stride_ + rows.size()], kBlockPadding, 0);
  nodes_.for_each_upward(device, [&](Index node) { lay_box(node); });
}

void BoxTree::lay_box(Index node) {
  const KdNode& at = nodes_[node];
  double* const low = &boxes_[2 * columns_ * node];
  double* const high = low + columns_;
  for (Index c = 0; c < columns_; ++c) {
    double least = kInfinity;
    double greatest = -kInfinity;
    if (at.is_leaf()) {
      for (Index site = at.begin; site < at.end; ++site) {
        least = std::min(least, cell(site, c));
        greatest = std::max(greatest, cell(site, c));
      }
    } else {
      least = std::min(box(at.low)[c], box(at.low + 1)[c]);
      greatest = std::max(box(at.low)[columns_ + c], box(at.low + 1)[columns_ + c]);
    }
    low[c] = least;
    high[c] = greatest;
  }
  diagonals_[node] = reduced_distance(norm_, high, low, columns_);
}

double BoxTree::total_within(double limit) const {
  if (norm_ != Norm::kL2 || limit == kInfinity) return limit;
  double total = limit * limit;
  while (std::sqrt(total) <= limit) total = std::nextafter(total, kInfinity);
  while (std::sqrt(total) > limit) total = std::nextafter(total, 0.0);
  return total;
}

}  // namespace trivet::kernels
