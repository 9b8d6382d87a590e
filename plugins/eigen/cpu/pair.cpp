// The entry point of `eigen` on the CPU backends.
#include "plugins/eigen/driver.hpp"
#include "plugins/eigen/host/cpu_kernels.hpp"

namespace trivet::eigen {
namespace {

Estimate estimate_on_cpu(const Call& call) { return estimate(call, true); }
void run_on_cpu(const Call& call) { run(call, *cpu_kernels(call.device())); }

}  // namespace
}  // namespace trivet::eigen

TRIVET_ALGORITHM(.declare = trivet::eigen::declaration, .estimate = trivet::eigen::estimate_on_cpu,
                 .run = trivet::eigen::run_on_cpu)
