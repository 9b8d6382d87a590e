// The step `silhouette` (Rousseeuw 1987), for every backend: how much nearer each row lies to its own cluster
// than to the next. It reads the labels; lib/distance/sums/silhouettes.hpp has the formula and the method.
#pragma once

#include "plugins/lib/distance/sums/distance_sums.hpp"
#include "trivet/plugin.hpp"

namespace trivet::silhouette {

Declaration declare();
// From what a backend takes for a pair of rows, and for each of their columns. Leaves device_bytes at 0.
Estimate estimate(const Call& call, double pair_seconds, double column_seconds);
// What the host's cores take.
Estimate host_estimate(const Call& call);
void run(const Call& call, kernels::DistanceSumsMaker make_distance_sums);

}  // namespace trivet::silhouette
