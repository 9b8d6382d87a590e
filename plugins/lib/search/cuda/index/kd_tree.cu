#include "plugins/lib/search/cuda/index/kd_tree.hpp"

#include <cuda_fp16.h>

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/base/cuda/warp.cuh"
#include "plugins/lib/search/cuda/index/sort.hpp"

namespace trivet::kernels::cuda {
namespace {

// How a node's sites are to be sorted.
struct SplitAxis {
  double median;
  double spread;
  int axis;
};

// The widest axis of a sample of the node's sites. A whole warp calls it.
//
// The sample can miss a few sites of a far cluster, which would then be scattered over many frames and spoil
// each. But the last sort has left them at one end of the node, so the ends count too, if very far apart.
__device__ SplitAxis choose_axis(const Rows& coordinates, const Int* rows, Range sites) {
  constexpr double kVeryFar = 256;  // times the spread; much less does a frame no harm
  const Int row = rows[sample_of(sites)];
  SplitAxis split{0, 0, 0};
  double widest = 0;
  for (int axis = 0; axis < coordinates.columns; ++axis) {
    const double value = coordinates(row, axis);
    const double spread = warp_mean(fabs(value - warp_mean(value)));
    const double span = fabs(coordinates(rows[sites.end - 1], axis) - coordinates(rows[sites.begin], axis));
    const double width = fmax(spread, span / kVeryFar);
    if (width > widest) split = {0, spread, axis};
    widest = fmax(widest, width);
  }
  return {warp_median(coordinates(row, split.axis)), split.spread > 0 ? split.spread : 1, split.axis};
}

// Sixteen bits that rise with the value. A float's steps are finest near 0, here the median, where the cut
// will fall; so a few bits cut well, however far out other sites lie.
__device__ Key rank_code(const SplitAxis& split, double value) {
  const Key bits = __half_as_ushort(__float2half(static_cast<float>((value - split.median) / split.spread)));
  return (bits & 0x8000) != 0 ? bits ^ 0xffff : bits | 0x8000;
}

// One sort cuts every node of a level, by keys of the node's number and a code. It also serves the levels
// below it, up to `end_level`, which are then cut along the same axes.
void cut_levels(const Gpu& gpu, TreeShape shape, int level, int end_level, Rows coordinates,
                Buffer<Int>& rows, Cut* cuts) {
  constexpr int kLeastCodeBits = 10;  // the sign, the exponent and four more
  constexpr int kBitsPerPass = 8;
  const int passes = std::min(4, (level + kLeastCodeBits + kBitsPerPass - 1) / kBitsPerPass);
  const int code_bits = std::min(16, passes * kBitsPerPass - level);
  const int node_bits = shape.leaf_bits + shape.depth - level;
  const Index nodes = (Index{shape.sites - 1} >> node_bits) + 1;

  const Buffer<SplitAxis> splits(gpu, nodes);
  Buffer<Key> keys(gpu, shape.sites);
  for_each(gpu, nodes * kLanes, [=, rows = rows.data(), splits = splits.data()] __device__(Index i) {
    const SplitAxis split = choose_axis(coordinates, rows, shape.sites_of(level, i / kLanes));
    if (lane() == 0) splits[i / kLanes] = split;
  });
  for_each(gpu, shape.sites,
           [=, rows = rows.data(), splits = splits.data(), keys = keys.data()] __device__(Index site) {
             const auto node = static_cast<Key>(site >> node_bits);
             const SplitAxis split = splits[node];
             const Key code = rank_code(split, coordinates(rows[site], split.axis));
             keys[site] = node << code_bits | code >> (16 - code_bits);
           });
  sort_by_key(gpu, keys, rows, level + code_bits);
  for (int below = level; below < end_level; ++below) {
    for_each(gpu, nodes << (below - level),
             [=, rows = rows.data(), splits = splits.data()] __device__(Index node) {
               const Index middle = shape.sites_of(below + 1, 2 * node + 1).begin;
               const int axis = splits[node >> (below - level)].axis;
               cuts[(Index{1} << below) + node] = {
                   middle < shape.sites ? coordinates(rows[middle], axis) : kInfinity, axis};
             });
  }
}

}  // namespace

KdTree::KdTree(const Gpu& gpu, const Rows& coordinates, Buffer<Int>& rows, int leaf_bits)
    : shape_(TreeShape::of(static_cast<Int>(rows.size()), leaf_bits)), cuts_(gpu, shape_.first_leaf()) {
  // In the plane the sorts cost more than a search, and two cuts on one axis leave cells square enough.
  const int step = coordinates.columns <= 2 ? 2 : 1;
  for (int level = 0; level < shape_.depth; level += step) {
    cut_levels(gpu, shape_, level, std::min(level + step, shape_.depth), coordinates, rows, cuts_.data());
  }
}

Buffer<Int> KdTree::homes(const Gpu& gpu, const Rows& coordinates, Index count) const {
  Buffer<Int> homes(gpu, count);
  for_each(gpu, count, [=, shape = shape_, cuts = cuts_.data(), homes = homes.data()] __device__(Index row) {
    Int node = 1;
    while (node < shape.first_leaf())
      node = 2 * node + (coordinates(row, cuts[node].axis) >= cuts[node].value);
    homes[row] = (node - shape.first_leaf()) << shape.leaf_bits;
  });
  return homes;
}

}  // namespace trivet::kernels::cuda
