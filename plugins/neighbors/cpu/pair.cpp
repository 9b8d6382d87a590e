#include "plugins/neighbors/driver.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cpu_search;

TRIVET_ALGORITHM(
        .declare = trivet::neighbors::declare,
        .estimate = [](const Call& call) { return trivet::neighbors::estimate(call, cpu_search()); },
        .run = [](const Call& call) { trivet::neighbors::run(call, cpu_search()); },
        .prepare = [](const Call& call) { return trivet::neighbors::prepare(call, cpu_search()); })
