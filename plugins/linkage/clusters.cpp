#include "plugins/linkage/clusters.hpp"

#include <algorithm>
#include <utility>

namespace trivet::linkage {

Clusters::Clusters(const Device& device, const hierarchy::Sites& sites)
    : sets_(sites.size()),
      sizes_(sites.size(), 0),
      least_rows_(sites.rows().begin(), sites.rows().end()),
      merges_(sites.row_sites().size()) {
  const std::span<const std::int32_t> row_sites = sites.row_sites();
  for (const std::int32_t site : row_sites) ++sizes_[site];
  // A site's lowest row has the edge to itself, until its cluster merges with one of a lower row.
  kernels::for_all(device, std::ssize(row_sites), [&](std::int32_t row) {
    merges_[row] = {{0, least_rows_[row_sites[row]], row}, 0};
  });
}

void Clusters::join(ClusterPair pair, Precise distance) {
  const std::int32_t low = std::min(least_row(pair.kept), least_row(pair.absorbed));
  const std::int32_t high = std::max(least_row(pair.kept), least_row(pair.absorbed));
  merges_[high] = {{distance.value, low, high}, distance.rest};
  least_rows_[pair.kept] = low;
  sizes_[pair.kept] += std::exchange(sizes_[pair.absorbed], 0);
  sets_.attach(pair.absorbed, pair.kept);
}

RawVector<Merge> Clusters::take_merges(const Device& device) {
  RawVector<Merge> merges = std::move(merges_);
  std::erase_if(merges, [](const Merge& merge) { return merge.low == merge.high; });
  if (std::is_sorted(merges.begin(), merges.end())) return merges;
  return hierarchy::sorted_edges<Merge>(device, merges);
}

}  // namespace trivet::linkage
