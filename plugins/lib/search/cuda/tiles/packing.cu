#include "plugins/lib/search/cuda/tiles/packing.hpp"

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/base/cuda/warp.cuh"

namespace trivet::kernels::cuda {
namespace {

// Lane 4 (site % 8) + quarter takes a quarter of the site's slab, two words for each of two steps. They
// alternate with those of the site eight further on.
__device__ void scatter(const Slab& slab, int site, Slab* chunk) {
  auto* words = reinterpret_cast<__half2*>(chunk) + site / 16 * 8 * kLanes + site % 8 * 16 + site / 8 % 2;
  for (int w = 0; w < kSlabColumns / 2; ++w) {
    words[w / 2 % 2 * 4 * kLanes + w / 4 * 4 + w % 2 * 2] = __half2(slab[2 * w], slab[2 * w + 1]);
  }
}

// Writes the centre and scale of each run of 2^bits sites.
void measure_runs(const Gpu& gpu, const Selection& sites, int bits, int width, double* centres,
                  double* scales) {
  const Index count = ((sites.count - 1) >> bits) + 1;
  for_each(gpu, count * width * kLanes, [=] __device__(Index i) {
    const Index frame = i / kLanes / width;
    const Index site = sample_of({frame << bits, std::min((frame + 1) << bits, sites.count)});
    const double median = warp_median(sites.given(site, static_cast<int>(i / kLanes % width)));
    if (lane() == 0) centres[i / kLanes] = median;
  });
  gpu.zero(scales, count * Index{sizeof(double)});  // which first hold the extents
  for_each(gpu, sites.padded_count(), [=] __device__(Index site) {
    const double* centre = centres + (site >> bits) * width;
    double extent = 0;
    for (int c = 0; c < sites.rows.columns; ++c)
      extent = fmax(extent, fabs(sites.given(site, c) - centre[c]));
    for (int step = kLanes / 2; step > 0; step /= 2) {
      extent = fmax(extent, __shfl_xor_sync(kWholeWarp, extent, step));
    }
    if (lane() == 0) raise_to(scales + (site >> bits), extent);
  });
  for_each(gpu, count, [=] __device__(Index frame) { scales[frame] = frame_scale(scales[frame]); });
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
      packed[part_at(i, q, quads)] = {row(4 * q), row(4 * q + 1), row(4 * q + 2), row(4 * q + 3)};
    }
  });
  return packed;
}

Buffer<TwoColumns> pack_doubles(const Gpu& gpu, const Selection& rows, int parts) {
  Buffer<TwoColumns> packed(gpu, rows.padded_count() * parts);
  for_each(gpu, rows.padded_count(), [=, packed = packed.data()] __device__(Index i) {
    for (int p = 0; p < parts; ++p)
      packed[part_at(i, p, parts)] = {rows.given(i, 2 * p), rows.given(i, 2 * p + 1)};
  });
  return packed;
}

Frames measure_frames(const Gpu& gpu, const Selection& sites, int bits, int slabs) {
  // The frame's rounding is then an eighth of the tile's extent, which is worse than rounding queries anew.
  constexpr double kFarFiner = 256;
  const Index tiles = sites.padded_count() / kTileSites;
  const Index count = tiles + ((sites.count - 1) >> bits) + 1;
  const int width = slabs * kSlabColumns;
  Frames frames{{gpu, count * width}, {gpu, count}, {gpu, tiles}};
  double* const scales = frames.scales.data();
  measure_runs(gpu, sites, kTileBits, width, frames.centres.data(), scales);
  measure_runs(gpu, sites, bits, width, frames.centres.data() + tiles * width, scales + tiles);
  for_each(gpu, tiles, [=, of_tile = frames.of_tile.data()] __device__(Index tile) {
    const Index shared = tiles + (tile >> (bits - kTileBits));
    of_tile[tile] = static_cast<Int>(scales[tile] >= kFarFiner * scales[shared] ? tile : shared);
  });
  return frames;
}

RoundedRows round_rows(const Gpu& gpu, const Selection& rows, int slabs, Operand operand,
                       const FrameTable& frames) {
  // The filters fetch one slab of a chunk ahead.
  RoundedRows rounded{{gpu, rows.padded_count() * slabs + kChunkRows}, {gpu, rows.padded_count()}};
  gpu.zero(rounded.slabs.data() + rows.padded_count() * slabs, kChunkRows * Index{sizeof(Slab)});
  for_each(gpu, rows.padded_count(),
           [=, packed = rounded.slabs.data(), all_squares = rounded.squares.data()] __device__(Index i) {
             Selection placed = rows;
             if (frames.numbers)
               placed.centre = frames.centres + frames.numbers[i >> frames.bits] * frames.width;
             if (frames.scales) placed.scale = frames.scales[frames.numbers[i >> frames.bits]];
             const auto row = placed.row(i);
             float squares = 0;
             for (int s = 0; s < slabs; ++s) {
               Slab slab = round_slab([&](int c) { return row(s * kSlabColumns + c); }, squares);
               if (operand == Operand::kSitesWithNorms && s + 1 == slabs) append_norm(slab, squares);
               const int member = static_cast<int>(i % kChunkRows);
               Slab* const chunk = packed + slab_at(i - member, s, slabs);
               if (operand == Operand::kQueries) chunk[member] = slab;
               if (operand != Operand::kQueries) scatter(slab, member, chunk);
             }
             all_squares[i] = squares;
           });
  return rounded;
}

}  // namespace trivet::kernels::cuda
