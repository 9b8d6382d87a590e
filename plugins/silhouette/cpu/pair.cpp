// The entry of `silhouette` for the serial, openmp and tbb backends.
#include "plugins/silhouette/driver.hpp"

namespace trivet::silhouette {
namespace {

void run_on_cpu(const Call& call) { run(call, kernels::cpu_distance_sums); }

}  // namespace
}  // namespace trivet::silhouette

TRIVET_ALGORITHM(.declare = trivet::silhouette::declare, .estimate = trivet::silhouette::host_estimate,
                 .run = trivet::silhouette::run_on_cpu)
