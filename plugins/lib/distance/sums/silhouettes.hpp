// Silhouette widths (Rousseeuw 1987), of several partitions of the same rows in one pass over their pairs.
//
// Rows that no partition separates form a group. A backend sums each row's distances to each group
// (distance_sums.hpp), and every partition's mean distances follow from those sums.
#pragma once

#include "plugins/lib/distance/sums/distance_sums.hpp"

namespace trivet::kernels {

// A partition gives each row a cluster, counted from 0 with none left empty. A row's width is
// (b - a) / max(a, b), where a is its mean distance to the rest of its cluster and b the least mean distance
// to another cluster. It is 0 for a row that is alone or has a = b = 0, and NaN if there is no other cluster.
// The ranks share the work, and each gets all widths, by partition and row. The caller holds `held_bytes` of
// the call's memory.
std::vector<std::vector<double>> silhouette_widths(const Call& call, const PairDistances& items,
                                                   std::span<const std::span<const std::int32_t>> partitions,
                                                   DistanceSumsMaker make_distance_sums, Index held_bytes);

// The least memory for that, on the call's rows. Those that no partition separates form at most `classes`
// classes.
Index silhouette_bytes(const Call& call, Index classes, Index partitions);

// From their exact sum.
double mean_width(const std::vector<double>& widths);

}  // namespace trivet::kernels
