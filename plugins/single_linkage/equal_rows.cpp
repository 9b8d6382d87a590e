#include "plugins/single_linkage/equal_rows.hpp"

#include "plugins/lib/distance/duplicates.hpp"

namespace trivet::single_linkage {

EqualRows::EqualRows(const Device& device, const kernels::PairDistances& pairs, std::int32_t max_size)
    : sizes(pairs.size(), 1) {
  const std::optional<kernels::Points>& points = pairs.points();
  if (!points) return;
  const kernels::Duplicates duplicates = kernels::find_duplicates(device, *points);
  for (std::int32_t group : duplicates.distinct) {
    for (std::int32_t row = duplicates.next[group]; row >= 0; row = duplicates.next[row]) {
      if (sizes[group] == max_size) {
        group = row;
      } else {
        merges.push_back({0, group, row});
        ++sizes[group];
      }
    }
    last_groups.push_back(group);
  }
  if (std::ranges::equal(last_groups, duplicates.distinct)) last_groups.clear();
  std::ranges::sort(last_groups);
}

}  // namespace trivet::single_linkage
