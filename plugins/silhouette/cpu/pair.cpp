// The entry of `silhouette` for the serial, openmp and tbb backends.
#include "plugins/silhouette/driver.hpp"

TRIVET_ALGORITHM(
        .declare = trivet::silhouette::declare, .estimate = trivet::silhouette::host_estimate,
        .run = [](const trivet::Call& call) {
          trivet::silhouette::run(call, trivet::kernels::cpu_distance_sums);
        })
