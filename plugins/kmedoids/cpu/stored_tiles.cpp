#include "plugins/kmedoids/cpu/stored_tiles.hpp"

#include <atomic>
#include <cstring>
#include <numeric>

#include "plugins/kmedoids/cpu/grid_tiles.hpp"

namespace trivet::kmedoids::cpu {
namespace {

// Writes out[64 c + i] = lines[i][c], in squares that fit the vectors of every machine.
void transpose(const std::array<const std::uint16_t*, kTileLanes>& lines, std::uint16_t* out) {
  constexpr Index kSide = 8;
  using Line = std::uint16_t __attribute__((vector_size(2 * kSide)));
  for (Index column = 0; column < kTileLanes; column += kSide) {
    for (Index first = 0; first < kTileLanes; first += kSide) {
      std::array<Line, kSide> square;
      for (Index i = 0; i < kSide; ++i) std::memcpy(&square[i], lines[first + i] + column, sizeof(Line));
      // A perfect shuffle rotates the bits of the cells' numbers by one.
      for (Index shuffled = 1; shuffled < kSide; shuffled *= 2) {
        const std::array<Line, kSide> before = square;
        for (Index i = 0; i < kSide / 2; ++i) {
          square[2 * i] = __builtin_shufflevector(before[i], before[kSide / 2 + i], 0, 8, 1, 9, 2, 10, 3, 11);
          square[2 * i + 1] =
              __builtin_shufflevector(before[i], before[kSide / 2 + i], 4, 12, 5, 13, 6, 14, 7, 15);
        }
      }
      for (Index c = 0; c < kSide; ++c)
        std::memcpy(out + (column + c) * kTileLanes + first, &square[c], sizeof(Line));
    }
  }
}

}  // namespace

template <class Tiles>
StoredTiles::StoredTiles(const Call& call, const Tiles& source, std::span<const Site> candidates, Site sites,
                         double step)
    : tiles_(kernels::tiles_for(std::ssize(candidates))), row_of_(sites, -1) {
  const std::vector<Site> rows = arrange_rows(candidates);
  bands_ = std::ssize(rows) / kTileLanes;
  touch_pages(call.device());
  const Index blocks = tiles_ * bands_ - tiles_ * (tiles_ - 1) / 2;
  std::atomic<Index> done = 0;
  call.device().for_each(tiles_, [&](Index tile, int /*worker*/) {
    call.progress("distances", static_cast<double>(done.fetch_add(bands_ - tile)),
                  static_cast<double>(blocks));
    alignas(64) std::array<typename Tiles::Gap, kBlockCells> gaps{};
    std::array<const std::uint16_t*, kTileLanes> lines{};
    for (Index band = tile; band < bands_; ++band) {
      source.gaps(tile, std::span(rows).subspan(band * kTileLanes, kTileLanes), gaps.data());
      round_block(gaps.data(), 1 / step, block(tile, band));
      if (band == tile || band >= tiles_) continue;
      for (Index i = 0; i < kTileLanes; ++i) lines[i] = block(tile, band) + i * kTileLanes;
      transpose(lines, block(band, tile));
    }
  });
}

template StoredTiles::StoredTiles(const Call&, const GridTiles&, std::span<const Site>, Site, double);
template StoredTiles::StoredTiles(const Call&, const kernels::ExactTiles&, std::span<const Site>, Site,
                                  double);

// A task reads a strip, the distances from every site to its band, and deals them out to the tiles.
StoredTiles::StoredTiles(const Call& call, const kernels::Pairs& sites, std::span<const Site> candidates,
                         double step)
    : tiles_(kernels::tiles_for(std::ssize(candidates))),
      bands_(kernels::tiles_for(sites.size())),
      row_of_(sites.size()) {
  std::iota(row_of_.begin(), row_of_.end(), 0);
  const kernels::ExactTiles source(sites, row_of_, call.device());
  touch_pages(call.device());
  std::vector<RawVector<std::uint16_t>> strips(call.device().workers());
  call.device().for_each(bands_, [&](Index band, int worker) {
    call.progress("distances", static_cast<double>(band), static_cast<double>(bands_));
    RawVector<std::uint16_t>& strip = strips[worker];
    strip.resize(bands_ * kBlockCells);
    alignas(64) std::array<double, kBlockCells> gaps{};
    for (Index first = 0; first < sites.size(); first += kTileLanes) {
      source.gaps(band, std::span(row_of_).subspan(first, std::min(kTileLanes, sites.size() - first)),
                  gaps.data());
      round_block(gaps.data(), 1 / step, &strip[first * kTileLanes]);
    }
    std::array<const std::uint16_t*, kTileLanes> lines{};
    for (Index tile = 0; tile < tiles_; ++tile) {
      for (Index i = 0; i < kTileLanes; ++i)
        lines[i] =
            &strip[candidates[std::min(tile * kTileLanes + i, std::ssize(candidates) - 1)] * kTileLanes];
      transpose(lines, block(tile, band));
    }
  });
}

// The site of each row. Both parts are filled up to whole bands.
std::vector<Site> StoredTiles::arrange_rows(std::span<const Site> candidates) {
  std::vector<Site> rows;
  const auto add = [&](Site site) {
    row_of_[site] = static_cast<std::int32_t>(rows.size());
    rows.push_back(site);
  };
  std::ranges::for_each(candidates, add);
  rows.resize(tiles_ * kTileLanes);
  for (Site site = 0; site < std::ssize(row_of_); ++site) {
    if (row_of_[site] < 0) add(site);
  }
  rows.resize(kernels::tiles_for(std::ssize(rows)) * kTileLanes);
  return rows;
}

// Every task writes to every tile, so workers would otherwise wait for the same new page.
void StoredTiles::touch_pages(const Device& device) {
  constexpr Index kHugePageCells = 1 << 20;
  cells_.resize(tiles_ * bands_ * kBlockCells);
  device.for_ranges(std::ssize(cells_), kHugePageCells,
                    [&](Range page, int /*worker*/) { cells_[page.begin] = 0; });
}

}  // namespace trivet::kmedoids::cpu
