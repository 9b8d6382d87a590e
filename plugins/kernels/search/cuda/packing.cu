#include "plugins/kernels/search/cuda/packing.hpp"

#include "plugins/kernels/cuda/launch.cuh"
#include "plugins/kernels/search/cuda/warp.cuh"

namespace trivet::kernels::cuda {
namespace {

RoundedRows room_for(const Gpu& gpu, const Selection& rows, int slabs) {
  // The filters fetch one slab of a chunk ahead.
  return {{gpu, rows.padded_count() * slabs + kChunkRows}, {gpu, rows.padded_count()}};
}

// Lane 4 (site % 8) + quarter takes a quarter of the site's slab, two words for each of two steps. They
// alternate with those of the site eight further on.
__device__ void scatter(const Slab& slab, int site, Slab* chunk) {
  auto* words = reinterpret_cast<__half2*>(chunk) + site / 16 * 8 * kLanes + site % 8 * 16 + site / 8 % 2;
  for (int w = 0; w < kSlabColumns / 2; ++w) {
    words[w / 2 % 2 * 4 * kLanes + w / 4 * 4 + w % 2 * 2] = __half2(slab[2 * w], slab[2 * w + 1]);
  }
}

}  // namespace

Sketches sketch_rows(const Gpu& gpu, const Selection& rows, const SketchRule& rule, const double* weights) {
  using Coordinates = Position<double, kBoxAxes>;
  Sketches sketches{{gpu, rows.count}, {gpu, rows.count}};
  for_each(gpu, rows.count,
           [=, positions = sketches.positions.data(),
            from_centre = sketches.from_centre.data()] __device__(Index i) {
             const Index row = rows.number(i);
             Coordinates sums{};
             double total = 0;
             for (int c = 0; c < rows.rows.columns; ++c) {
               const double offset = rows.rows(row, c) - rows.centre[c];
               const Coordinates column = reinterpret_cast<const Coordinates*>(weights)[c];
               total = accumulate(rule.norm, total, offset);
               for (int a = 0; a < kSketchWidth; ++a) sums[a] += column[a] * offset;
             }
             TilePosition position{};
             from_centre[i] = rule.finish(sums.data(), total, position.data());
             positions[i] = position;
           });
  return sketches;
}

Buffer<Quad> pack_floats(const Gpu& gpu, const Selection& rows, int quads) {
  Buffer<Quad> packed(gpu, rows.padded_count() * quads);
  for_each(gpu, rows.padded_count(), [=, packed = packed.data()] __device__(Index i) {
    const auto row = rows.row(i);
    for (int q = 0; q < quads; ++q) {
      packed[quad_at(i, q, quads)] = {row(4 * q), row(4 * q + 1), row(4 * q + 2), row(4 * q + 3)};
    }
  });
  return packed;
}

Frames measure_frames(const Gpu& gpu, const Selection& sites, int bits, int slabs) {
  const Index count = ((sites.count - 1) >> bits) + 1;
  const int width = slabs * kSlabColumns;
  Frames frames{bits, {gpu, count * width}, {gpu, count}};
  float* const centres = frames.centres.data();
  for_each(gpu, count * width * kLanes, [=] __device__(Index i) {
    const Index frame = i / kLanes / width;
    const Index site = sample_of({frame << bits, std::min((frame + 1) << bits, sites.count)});
    const float median = warp_median(sites.row(site)(static_cast<int>(i / kLanes % width)));
    if (lane() == 0) centres[i / kLanes] = median;
  });
  frames.extents.zero();
  for_each(gpu, sites.padded_count(), [=, extents = frames.extents.data()] __device__(Index site) {
    const auto row = sites.row(site);
    const float* centre = centres + (site >> bits) * width;
    float extent = 0;
    for (int c = 0; c < sites.rows.columns; ++c) extent = fmaxf(extent, fabsf(row(c) - centre[c]));
    for (int step = kLanes / 2; step > 0; step /= 2) {
      extent = fmaxf(extent, __shfl_xor_sync(kWholeWarp, extent, step));
    }
    // Floats that are not negative have the order of their bits.
    if (lane() == 0) atomicMax(reinterpret_cast<int*>(extents + (site >> bits)), __float_as_int(extent));
  });
  return frames;
}

RoundedRows round_queries(const Gpu& gpu, const Selection& queries, int slabs) {
  RoundedRows rounded = room_for(gpu, queries, slabs);
  for_each(gpu, queries.padded_count(),
           [=, packed = rounded.slabs.data(), all_squares = rounded.squares.data()] __device__(Index i) {
             const auto row = queries.row(i);
             float squares = 0;
             for (int s = 0; s < slabs; ++s) {
               packed[slab_at(i, s, slabs)] =
                   round_slab([&](int c) { return row(s * kSlabColumns + c); }, squares);
             }
             all_squares[i] = squares;
           });
  return rounded;
}

RoundedRows round_sites(const Gpu& gpu, const Selection& sites, int slabs, const Frames* frames) {
  RoundedRows rounded = room_for(gpu, sites, slabs);
  const float* const centres = frames != nullptr ? frames->centres.data() : nullptr;
  const float* const extents = frames != nullptr ? frames->extents.data() : nullptr;
  const int bits = frames != nullptr ? frames->bits : 0;
  for_each(gpu, sites.padded_count(),
           [=, packed = rounded.slabs.data(), all_squares = rounded.squares.data()] __device__(Index i) {
             const auto row = sites.row(i);
             const bool framed = centres != nullptr;
             const float scale = framed ? frame_scale(extents[i >> bits]) : 1;
             float squares = 0;
             for (int s = 0; s < slabs; ++s) {
               const auto y = [&](int c) {
                 const float centre = framed ? centres[((i >> bits) * slabs + s) * kSlabColumns + c] : 0;
                 return (row(s * kSlabColumns + c) - centre) * scale;
               };
               Slab slab = round_slab(y, squares);
               if (framed && s + 1 == slabs) append_norm(slab, squares);
               scatter(slab, static_cast<int>(i % kChunkRows),
                       packed + slab_at(i - i % kChunkRows, s, slabs));
             }
             all_squares[i] = squares;
           });
  return rounded;
}

}  // namespace trivet::kernels::cuda
