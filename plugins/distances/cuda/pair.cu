// The pair distances.cuda: a thread measures one pair of rows, in float64 or by Gower's formula.
#include "plugins/distances/driver.hpp"
#include "plugins/lib/base/cuda/speed.hpp"
#include "plugins/lib/distance/cuda/exact_rows.cuh"
#include "plugins/lib/distance/sums/cuda/distance_sums.hpp"

namespace trivet::distances {
namespace {

using namespace kernels::cuda;

// The output leaves the GPU in stripes of rows of about this size, so it need not fit there.
constexpr Index kStripeCells = Index{1} << 25;

template <class Distance>
void fill(const Call& call, const Gpu& gpu, Layout layout, double* out, const Distance& distance) {
  const Index n = layout.rows;
  const double timely_cells =
      kLongestLaunchSeconds / exact_pair_seconds(call.input("points").columns, slowdown_of(call));
  const Index stripe_rows = std::clamp<Index>(std::min<Index>(kStripeCells, timely_cells) / n, 1, n);
  Buffer<double> stripe(gpu, stripe_rows * n);
  for (Index first = 0; first < n; first += stripe_rows) {
    call.progress("distances", static_cast<double>(layout.start(first)),
                  static_cast<double>(layout.start(n)));
    const Index end = std::min(n, first + stripe_rows);
    for_each(gpu, (end - first) * n, [=, cells = stripe.data()] __device__(Index i) {
      const Index a = first + i / n;
      const Index b = i % n;
      if (b >= layout.first_column(a)) cells[layout.cell(a, b) - layout.start(first)] = distance(a, b);
    });
    const Transfer transfer(call, gpu);
    stripe.download({out + layout.start(first), out + layout.start(end)});
  }
}

struct ExactDistance {
  ExactRows rows;
  kernels::Norm norm;

  __device__ double operator()(Index a, Index b) const { return exact_distance(norm, rows, a, b); }
};

struct Gower {
  const double* cells;
  Index columns;

  __device__ double operator()(Index a, Index b) const {
    return gower(cells + a * columns, cells + b * columns, columns);
  }
};

void reduced_distances(const Call& call, const kernels::PairDistances& pairs, Layout layout, double* out) {
  const Gpu gpu(call.device());
  const Buffer<double2> rows = upload_rows(call, gpu, pairs, *pairs.points());
  fill(call, gpu, layout, out, ExactDistance{{rows.data(), column_pairs(pairs)}, norm_of(pairs.metric())});
}

void gower_distances(const Call& call, const GowerRows& table, Layout layout, double* out) {
  const Gpu gpu(call.device());
  const Buffer<double> cells(gpu, std::span(table.cells));
  fill(call, gpu, layout, out, Gower{cells.data(), table.columns});
}

// Its time is infinite, so that `auto` passes over it, until it has passed its tests on a GPU.
Estimate gpu_estimate(const Call& call) {
  Estimate result = estimate(call, 0, 0);
  result.seconds = kInfinity;
  const trivet_value& shape = call.input("points");
  const Index stripe_cells = std::min(shape.rows * shape.rows, std::max(kStripeCells, shape.rows));
  result.device_bytes = uploaded_bytes(shape.rows, shape.columns) + stripe_cells * Index{sizeof(double)};
  result.bytes += staging_bytes(result.device_bytes);
  return result;
}

void run_on_gpu(const Call& call) { run(call, {reduced_distances, gower_distances}); }

}  // namespace
}  // namespace trivet::distances

TRIVET_ALGORITHM(.declare = trivet::distances::declare, .estimate = trivet::distances::gpu_estimate,
                 .run = trivet::distances::run_on_gpu)
