// The entry of `single-linkage` for the serial, openmp and tbb backends.
#include "plugins/single_linkage/driver.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cpu_search;

TRIVET_ALGORITHM(
        .declare = trivet::single_linkage::declare,
        .estimate = [](const Call& call) { return trivet::single_linkage::estimate(call, cpu_search()); },
        .run = [](const Call& call) { trivet::single_linkage::run(call, cpu_search()); })
