#include "plugins/laplacian/driver.hpp"

namespace trivet::laplacian {

Estimate estimate_on_cpu(const Call& call) { return estimate(call, kernels::cpu_search()); }
void run_on_cpu(const Call& call) { run(call, kernels::cpu_search()); }

}  // namespace trivet::laplacian

TRIVET_ALGORITHM(.declare = trivet::laplacian::declare, .estimate = trivet::laplacian::estimate_on_cpu,
                 .run = trivet::laplacian::run_on_cpu)
