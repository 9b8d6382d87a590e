// Sends points to the GPU. Under cosine they travel as given, and are divided by their lengths there.
#pragma once

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/distance/points.hpp"

namespace trivet::kernels::cuda {

// About the most that rows take on their way: of the host's memory, and of the GPU's.
inline constexpr Index kPackedBytes = 4 << 20;
inline constexpr Index kUploadedBytes = 64 << 20;

// The rows as Points::pack() would make them.
Buffer<std::byte> upload_points(const Call& call, const Gpu& gpu, const Points& points, Range rows);

}  // namespace trivet::kernels::cuda
