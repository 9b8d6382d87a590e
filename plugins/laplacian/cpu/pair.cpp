#include "plugins/laplacian/driver.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cpu_search;

TRIVET_ALGORITHM(
        .declare = trivet::laplacian::declare,
        .estimate = [](const Call& call) { return trivet::laplacian::estimate(call, cpu_search()); },
        .run = [](const Call& call) { trivet::laplacian::run(call, cpu_search()); })
