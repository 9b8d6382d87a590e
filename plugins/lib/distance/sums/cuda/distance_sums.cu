#include "plugins/lib/distance/sums/cuda/distance_sums.hpp"

#include "plugins/lib/base/cuda/speed.hpp"
#include "plugins/lib/distance/cuda/exact_rows.cuh"

namespace trivet::kernels::cuda {
namespace {

constexpr int kThreads = 64;
// A thread measures its row against this many members at a time, which its whole warp reads together.
constexpr int kMembers = 16;

// A thread makes one sum, in the order of its group's members.
__global__ void __launch_bounds__(kThreads)
    sum_distances(ExactRows rows, Metric metric, Index first_row, Index count, Range tiles,
                  const std::int32_t* members, const std::int32_t* starts, DistanceSum* out) {
  const Index blocks_per_group = tiles.end - tiles.begin;
  const Index group = blockIdx.x / blocks_per_group;
  const Index i = (tiles.begin + blockIdx.x % blocks_per_group) * kThreads + threadIdx.x;
  if (i >= count) return;
  const double2* const mine[1] = {rows.row(first_row + i)};
  const Index end = starts[group + 1];
  DistanceSum total{};
  for (Index first = starts[group]; first < end; first += kMembers) {
    const double2* others[kMembers];
#pragma unroll
    for (int j = 0; j < kMembers; ++j) others[j] = rows.row(members[first + j < end ? first + j : first]);
    double reduced[1][kMembers];
    exact_distances(norm_of(metric), mine, others, rows.pairs, reduced);
#pragma unroll
    for (int j = 0; j < kMembers; ++j) {
      const double value = reduced[0][j];
      if (first + j >= end) break;
      total.add(metric == Metric::kCosine ? cosine_from_chord(metric, value) : value);
    }
  }
  out[group * count + i] = total;
}

struct OnDevice {
  Buffer<double2> cells;
  Buffer<std::int32_t> members;
  Buffer<std::int32_t> starts;
};

}  // namespace

DistanceSums distance_sums(const Call& call, const PairDistances& pairs, const Groups& groups) {
  if (!pairs.points() || pairs.metric() == Metric::kHaversine) return cpu_distance_sums(call, pairs, groups);
  const Gpu gpu(call.device());
  const auto data = std::make_shared<OnDevice>(upload_rows(call, gpu, pairs, *pairs.points()),
                                               Buffer<std::int32_t>(gpu, groups.members),
                                               Buffer<std::int32_t>(gpu, groups.starts));
  return [call, gpu, data, &pairs, &groups](Range rows, std::span<DistanceSum> out) {
    const Buffer<DistanceSum> sums(gpu, std::ssize(out));
    const double tile_seconds = kThreads * static_cast<double>(groups.members.size()) *
                                exact_pair_seconds(pairs.columns(), slowdown_of(call));
    in_short_launches(call, (rows.size() + kThreads - 1) / kThreads, tile_seconds, [&](Range tiles) {
      launch<sum_distances>(gpu, {tiles.size() * groups.size(), kThreads},
                            ExactRows{data->cells.data(), column_pairs(pairs)}, pairs.metric(), rows.begin,
                            rows.size(), tiles, data->members.data(), data->starts.data(), sums.data());
    });
    sums.download(out);
  };
}

}  // namespace trivet::kernels::cuda
