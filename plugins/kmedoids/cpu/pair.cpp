// The entry of `kmedoids` for the serial, openmp and tbb backends.
#include "plugins/kmedoids/cpu/cpu_kernels.hpp"
#include "plugins/kmedoids/driver.hpp"

namespace trivet::kmedoids::cpu {
namespace {

Estimate estimate(const Call& call) {
  // Fitted on Zen 5 with AVX-512.
  const double workers = call.workers();
  return kmedoids::estimate(call, {.grid_pair = 0.08e-9 / workers,
                                   .grid_column = 0.004e-9 / workers,
                                   .exact_pair = 0.3e-9 / workers,
                                   .exact_column = 0.035e-9 / workers,
                                   .given_pair = 3e-9 / workers,
                                   .stored_pair = 0.35e-9 / workers,
                                   .step = 10e-6});
}

void run(const Call& call) { kmedoids::run(call, make_kernels, kernels::cpu_distance_sums); }

}  // namespace
}  // namespace trivet::kmedoids::cpu

TRIVET_ALGORITHM(.declare = trivet::kmedoids::declare, .estimate = trivet::kmedoids::cpu::estimate,
                 .run = trivet::kmedoids::cpu::run)
