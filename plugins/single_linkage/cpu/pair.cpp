// The entry of `single-linkage` for the serial, openmp and tbb backends.
#include "plugins/single_linkage/driver.hpp"
#include "trivet/plugin.hpp"

namespace trivet::single_linkage {

Estimate estimate_on_cpu(const Call& call) { return estimate(call, kernels::cpu_search()); }
void run_on_cpu(const Call& call) { run(call, kernels::cpu_search()); }

}  // namespace trivet::single_linkage

TRIVET_ALGORITHM(.declare = trivet::single_linkage::declare,
                 .estimate = trivet::single_linkage::estimate_on_cpu,
                 .run = trivet::single_linkage::run_on_cpu)
