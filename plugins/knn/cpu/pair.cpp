#include "plugins/knn/driver.hpp"
#include "trivet/plugin.hpp"

using trivet::Call;
using trivet::kernels::cpu_search;

TRIVET_ALGORITHM(
        .declare = trivet::knn::declare,
        .estimate = [](const Call& call) { return trivet::knn::estimate(call, cpu_search()); },
        .run = [](const Call& call) { trivet::knn::run(call, cpu_search()); },
        .prepare = [](const Call& call) { return trivet::knn::prepare(call, cpu_search()); })
