# Chooses the SIMD targets that Highway's kernels are compiled for, as the definitions TRIVET_SIMD_DEFINITIONS.
# They are SSE4, AVX2 and the AVX-512 family, beside the portable one; under TRIVET_NATIVE, those that this CPU runs.
set(disabled_targets "HWY_SSSE3")
if(TRIVET_NATIVE)
  try_run(status compiled SOURCE_FROM_CONTENT supported_targets.cpp [[
#include <hwy/targets.h>
#include <cstdio>
int main() { std::printf("%lld", static_cast<long long>(hwy::SupportedTargets())); }
]] LINK_LIBRARIES hwy::hwy RUN_OUTPUT_STDOUT_VARIABLE supported_targets)
  set(disabled_targets "(${disabled_targets}|~${supported_targets}LL)")
endif()
set(TRIVET_SIMD_DEFINITIONS HWY_WANT_AVX3_DL "HWY_DISABLED_TARGETS=${disabled_targets}")
