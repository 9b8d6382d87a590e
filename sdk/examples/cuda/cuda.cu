// A CUDA plugin for the project that `trivet new` writes.
#include <cuda_runtime.h>

#include "declaration.hpp"

namespace {

using trivet::Index;

// The same operations in the same order as on the host, so the same bits.
__global__ void measure(const double* cells, Index rows, Index columns, double origin, double* lengths) {
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  double sum = 0;
  for (Index column = 0; column < columns; ++column) {
    const double offset = cells[column * rows + row] - origin;
    sum += offset * offset;
  }
  lengths[row] = sqrt(sum);
}

void check(cudaError_t result) {
  if (result != cudaSuccess) throw trivet::Failure(cudaGetErrorString(result));
}

auto allocate(trivet::Device device, Index count) {
  const auto release = [device](double* cells) { device.deallocate(cells); };
  return std::unique_ptr<double, decltype(release)>(static_cast<double*>(device.allocate(8 * count)),
                                                    release);
}

// Infinite seconds keep `auto` from choosing it. Replace them once you have timed it.
trivet::Estimate estimate(const trivet::Call& call) {
  const trivet::Array points = call.array("points");
  const Index bytes = 8 * points.rows() * (points.columns() + 1);
  return {.seconds = trivet::kInfinity, .bytes = bytes, .device_bytes = bytes};
}

void run(const trivet::Call& call) {
  constexpr int kThreads = 256;
  const trivet::Array points = call.array("points");
  const Index rows = points.rows();
  if (rows == 0) throw trivet::BadInput("it has no rows.", {"points"});
  std::vector<double> cells(rows * points.columns());
  call.device().for_each(points.columns(), [&](Index column, int /*worker*/) {
    call.check_stop();
    for (Index row = 0; row < rows; ++row) cells[column * rows + row] = points(row, column);
  });
  const std::span<double> lengths = call.make_vector<double>("lengths", rows);

  const trivet::Device gpu = call.device();
  check(cudaSetDevice(gpu.raw().ordinal));
  const auto stream = static_cast<cudaStream_t>(gpu.raw().stream);
  const auto in = allocate(gpu, std::ssize(cells));
  const auto out = allocate(gpu, rows);
  check(cudaMemcpyAsync(in.get(), cells.data(), 8 * cells.size(), cudaMemcpyHostToDevice, stream));
  measure<<<(rows + kThreads - 1) / kThreads, kThreads, 0, stream>>>(in.get(), rows, points.columns(),
                                                                     call.real("origin"), out.get());
  check(cudaGetLastError());
  check(cudaMemcpyAsync(lengths.data(), out.get(), lengths.size_bytes(), cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));
  call.figure("longest", *std::max_element(lengths.begin(), lengths.end()));
}

}  // namespace

TRIVET_ALGORITHM(.declare = declare, .estimate = estimate, .run = run)
