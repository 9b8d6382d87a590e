#include "plugins/distances/driver.hpp"
#include "plugins/lib/distance/cuda/exact_rows.cuh"

namespace trivet::distances {
namespace {

using kernels::cuda::Buffer;
using kernels::cuda::Gpu;

// The output leaves the GPU in stripes of rows of about this size, so it need not fit there.
constexpr Index kStripeCells = Index{1} << 25;

template <class Distance>
void fill(const Call& call, const Gpu& gpu, Layout layout, double* out, const Distance& distance) {
  const Index n = layout.rows;
  const Index stripe_rows = std::clamp<Index>(kStripeCells / n, 1, n);
  Buffer<double> stripe(gpu, stripe_rows * n);
  for (Index first = 0; first < n; first += stripe_rows) {
    call.progress("distances", static_cast<double>(layout.start(first)),
                  static_cast<double>(layout.start(n)));
    const Index end = std::min(n, first + stripe_rows);
    kernels::cuda::for_each(gpu, (end - first) * n, [=, cells = stripe.data()] __device__(Index i) {
      const Index a = first + i / n;
      const Index b = i % n;
      if (b >= layout.first_column(a)) cells[layout.cell(a, b) - layout.start(first)] = distance(a, b);
    });
    const kernels::cuda::Transfer transfer(call, gpu);
    stripe.download({out + layout.start(first), out + layout.start(end)});
  }
}

struct PairDistance {
  kernels::cuda::ExactRows rows;
  kernels::Norm norm;

  __device__ double operator()(Index a, Index b) const {
    const double2* const from[1] = {rows.row(a)};
    const double2* const to[1] = {rows.row(b)};
    double reduced[1][1];
    kernels::cuda::exact_distances(norm, from, to, rows.pairs, reduced);
    return reduced[0][0];
  }
};

struct Gower {
  const double* cells;
  Index columns;

  __device__ double operator()(Index a, Index b) const {
    return gower(cells + a * columns, cells + b * columns, columns);
  }
};

void reduced_distances(const Call& call, const kernels::Pairs& pairs, Layout layout, double* out) {
  const Gpu gpu(call.device());
  const Buffer<double2> rows = kernels::cuda::upload_rows(call, gpu, pairs, *pairs.points());
  fill(call, gpu, layout, out,
       PairDistance{{rows.data(), kernels::cuda::column_pairs(pairs)}, norm_of(pairs.metric())});
}

void gower_distances(const Call& call, const GowerRows& table, Layout layout, double* out) {
  const Gpu gpu(call.device());
  const Buffer<double> cells(gpu, std::span(table.cells));
  fill(call, gpu, layout, out, Gower{cells.data(), table.columns});
}

Estimate gpu_estimate(const Call& call) {
  Estimate result = estimate(call, kInfinity, 0);
  result.device_bytes = Index{sizeof(double)} *
                        (kStripeCells + 2 * call.input("points").rows * (call.input("points").columns + 1));
  return result;
}

void run_on_gpu(const Call& call) { run(call, {reduced_distances, gower_distances}); }

}  // namespace
}  // namespace trivet::distances

TRIVET_ALGORITHM(.declare = trivet::distances::declare, .estimate = trivet::distances::gpu_estimate,
                 .run = trivet::distances::run_on_gpu)
