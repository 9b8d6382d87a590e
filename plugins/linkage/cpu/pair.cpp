// The entry of `linkage` for the serial, openmp and tbb backends.
#include "plugins/linkage/driver.hpp"

namespace trivet::linkage {
namespace {

Estimate host_estimate(const Call& call) { return estimate(call, kernels::cpu_search()); }

void run_on_host(const Call& call) {
  run(call, {kernels::cpu_search(), search_by_tiles, fill_by_tiles}, host_estimate(call).bytes);
}

}  // namespace
}  // namespace trivet::linkage

TRIVET_ALGORITHM(.declare = trivet::linkage::declare, .estimate = trivet::linkage::host_estimate,
                 .run = trivet::linkage::run_on_host)
