// Which SIMD target Highway's dispatch uses. It is the best that the CPU has, unless the environment variable
// TRIVET_SIMD names another of simd_targets().
#pragma once

#include <string>
#include <vector>

namespace trivet::kernels {

// The targets that are built and that this CPU runs, best first, such as AVX3_DL, AVX3, AVX2, SSE4, SCALAR.
std::vector<std::string> simd_targets();

// Uses the named target from now on, in any letter case; any other name restores the best one. No kernel may
// be running.
void use_simd_target(const std::string& name);

}  // namespace trivet::kernels
