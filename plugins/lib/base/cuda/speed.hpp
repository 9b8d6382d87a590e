// How fast the GPU at hand is. Costs are stated for an H200, and scaled by the GPU's nominal rates.
#pragma once

#include "plugins/lib/base/cuda/gpu.hpp"

namespace trivet::kernels::cuda {

// How many times as long as an H200 it takes, for work that is bound by each. A T4 has about 7, 100 and 15.
struct Slowdown {
  double float32 = 1;  // also stands for the tensor cores
  double float64 = 1;
  double memory = 1;
};

// An H200's, in an estimate that is made before the GPU is opened. Throws DeviceUnfit, with the cure, if this
// build has no kernels for the GPU.
Slowdown slowdown_of(const Call& call);

// Of one distance in float64, as fitted to silhouettes on an H200.
inline double exact_pair_seconds(Index columns, const Slowdown& slowdown) {
  constexpr double kPairSeconds = 3e-12;
  constexpr double kColumnSeconds = 1e-12;
  return slowdown.float64 * (kPairSeconds + kColumnSeconds * static_cast<double>(columns));
}

inline constexpr double kCopiedBytesPerSecond = 4e9;  // measured beside an H200, in ordinary memory
inline constexpr double kLongestLaunchSeconds = 2.5;  // the user can stop a run between two

// Calls start(range) for parts of [0, count), each of which the GPU is expected to finish in that time.
template <class Start>
void in_short_launches(const Call& call, Index count, double seconds_each, const Start& start) {
  const Index size = 1 + static_cast<Index>(std::min(kLongestLaunchSeconds / seconds_each, 0x1p40));
  for (Index first = 0; first < count; first += size) {
    if (first > 0) Gpu(call.device()).wait();
    call.check_stop();
    start(Range{first, std::min(first + size, count)});
  }
}

}  // namespace trivet::kernels::cuda
