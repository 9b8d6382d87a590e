#include "plugins/lib/search/cuda/upload.hpp"

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/search/cuda/index/rows.hpp"

namespace trivet::kernels::cuda {
namespace {

// Division is correctly rounded on both, so these are the host's bits.
void make_unit_rows(const Call& call, const Gpu& gpu, const Points& points, Range rows, double* out) {
  const StoredRows& stored = points.stored();
  const Index width = points.columns();
  const Index row_bytes = stored.stride * (stored.float32 ? 4 : 8);
  const auto cells = upload(call, gpu, static_cast<const std::byte*>(stored.cells) + rows.begin * row_bytes,
                            rows.size() * row_bytes);
  const auto lengths = upload(call, gpu, stored.lengths + rows.begin, rows.size());
  const auto zero_axis =
      upload(call, gpu, width > stored.columns ? stored.on_zero_axis + rows.begin : nullptr, rows.size());
  for_each(
      gpu, rows.size() * width,
      [=, given = Rows{cells.data(), stored.float32, static_cast<int>(stored.stride)},
       columns = stored.columns, lengths = lengths.data(), zero_axis = zero_axis.data()] __device__(Index i) {
        const Index row = i / width;
        out[i] = i % width == columns ? zero_axis[row] : given(row, i % width) / lengths[row];
      });
}

}  // namespace

Buffer<std::byte> upload_points(const Call& call, const Gpu& gpu, const Points& points, Range rows) {
  Buffer<std::byte> cells(gpu, rows.size() * points.row_bytes());
  const bool divides = points.stored().lengths != nullptr && points.stored().selection == nullptr;
  const Index piece =
      points.is_packed() ? rows.size() : (divides ? kUploadedBytes : kPackedBytes) / points.row_bytes() + 1;
  for (Index first = rows.begin; first < rows.end; first += piece) {
    const Range some{first, std::min(first + piece, rows.end)};
    std::byte* const out = cells.data() + (first - rows.begin) * points.row_bytes();
    if (divides) {
      make_unit_rows(call, gpu, points, some, reinterpret_cast<double*>(out));
    } else {
      const Points packed = points.pack(call.device(), some);
      const Transfer transfer(call, gpu);
      gpu.upload(out, packed.data(), some.size() * packed.row_bytes());
    }
  }
  return cells;
}

}  // namespace trivet::kernels::cuda
