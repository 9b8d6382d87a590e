#include "plugins/kmedoids/cpu/stored_tiles.hpp"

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

void transpose(const std::uint16_t* block, std::uint16_t* out) {
  std::array<const std::uint16_t*, kTileLanes> lines{};
  for (Index i = 0; i < kTileLanes; ++i) lines[i] = block + i * kTileLanes;
  transpose(lines, out);
}

}  // namespace

// Every rank's tiles are bands, and of two that mirror each other one measures their block.
struct StoredTiles::Bands {
  std::vector<Site> rows;
  std::vector<Range> of_rank;  // of all ranks if they trade, or else of this one
  Range mine;
  RawVector<std::uint16_t> sent;
  RawVector<std::uint16_t> received;

  // Each tile gets every second band.
  static bool measures(Index band, Index other) { return ((band + other) % 2 == 0) == (band <= other); }
};

template <class Tiles>
StoredTiles::StoredTiles(const Call& call, const Tiles& source, std::span<const Site> candidates, Site sites,
                         double step)
    : tiles_(kernels::tiles_for(std::ssize(candidates))), row_of_(sites, -1) {
  const Communicator ranks = call.communicator();
  Bands bands = arrange_rows(ranks, candidates);
  make_cells(call);
  const Index most_tiles = std::ranges::max(bands.of_rank, {}, &Range::size).size();
  const Index traded_end = std::ranges::max(bands.of_rank, {}, &Range::end).end;
  // A band's scattered rows stay in cache, while the tiles stream past.
  call.device().for_each(bands_, [&](Index band, int /*worker*/) {
    call.progress("distances", static_cast<double>(band), static_cast<double>(bands_));
    alignas(64) std::array<typename Tiles::Reduced, kBlockCells> reduced{};
    for (Index tile = 0; tile < tiles_; ++tile) {
      const Index own = bands.mine.begin + tile;
      if (band < traded_end && !Bands::measures(own, band)) continue;
      source.reduced_distances(tile, std::span(bands.rows).subspan(band * kTileLanes, kTileLanes),
                               reduced.data());
      simd_terms<typename Tiles::Reduced>().round_block(reduced.data(), 1 / step, block(tile, band));
      if (band != own && band >= bands.mine.begin && band < bands.mine.end)
        transpose(block(tile, band), block(band - bands.mine.begin, own));
    }
  });
  for (Index tile = 0; tile < most_tiles && traded_end > tiles_; ++tile) trade_blocks(ranks, bands, tile);
}

template StoredTiles::StoredTiles(const Call&, const GridTiles&, std::span<const Site>, Site, double);
template StoredTiles::StoredTiles(const Call&, const kernels::ExactTiles&, std::span<const Site>, Site,
                                  double);

// A task reads a strip, the distances from every site to its band, and deals them out to the tiles.
StoredTiles::StoredTiles(const Call& call, const kernels::PairDistances& sites,
                         std::span<const Site> candidates, double step)
    : tiles_(kernels::tiles_for(std::ssize(candidates))),
      bands_(kernels::tiles_for(sites.size())),
      row_of_(sites.size()) {
  std::iota(row_of_.begin(), row_of_.end(), 0);
  const kernels::ExactTiles source(sites, row_of_, call.device());
  make_cells(call);
  std::vector<RawVector<std::uint16_t>> strips(call.device().workers());
  call.device().for_each(bands_, [&](Index band, int worker) {
    call.progress("distances", static_cast<double>(band), static_cast<double>(bands_));
    RawVector<std::uint16_t>& strip = strips[worker];
    strip.resize(bands_ * kBlockCells);
    alignas(64) std::array<double, kBlockCells> reduced{};
    for (Index first = 0; first < sites.size(); first += kTileLanes) {
      source.reduced_distances(band,
                               std::span(row_of_).subspan(first, std::min(kTileLanes, sites.size() - first)),
                               reduced.data());
      simd_terms<double>().round_block(reduced.data(), 1 / step, &strip[first * kTileLanes]);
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

void StoredTiles::prefetch(Index tile, std::span<const Site> sites) const {
  const std::uint16_t* rows = &cells_[tile * bands_ * kBlockCells];
  for (const Site site : sites) {
    __builtin_prefetch(rows + row_of_[site] * kTileLanes, 0, 2);
    __builtin_prefetch(rows + row_of_[site] * kTileLanes + kTileLanes / 2, 0, 2);
  }
}

// Ranks trade blocks only through shared memory, since a network may take longer than measuring them; and
// only if all have candidates. The sites of those that do not trade come last. Each part fills whole bands.
StoredTiles::Bands StoredTiles::arrange_rows(const Communicator& ranks, std::span<const Site> candidates) {
  const bool trades =
      ranks.raw().local_ranks == ranks.ranks() && std::ssize(row_of_) >= kTileLanes * ranks.ranks();
  std::vector<Site> listed(candidates.begin(), candidates.end());
  std::vector<Index> counts{std::ssize(listed)};
  if (trades) {
    counts = ranks.one_of_each(counts[0]);
    listed = ranks.all_gather(std::move(listed));
  }
  Bands bands;
  const auto add = [&](std::span<const Site> sites) {
    const Index begin = std::ssize(bands.rows) / kTileLanes;
    for (const Site site : sites) {
      row_of_[site] = static_cast<std::int32_t>(bands.rows.size());
      bands.rows.push_back(site);
    }
    bands_ = kernels::tiles_for(std::ssize(bands.rows));
    bands.rows.resize(bands_ * kTileLanes);
    return Range{begin, bands_};
  };
  for (Index first = 0; const Index count : counts) {
    bands.of_rank.push_back(add(std::span(listed).subspan(first, count)));
    first += count;
  }
  bands.mine = bands.of_rank[trades ? ranks.rank() : 0];
  std::vector<Site> others;
  for (Site site = 0; site < std::ssize(row_of_); ++site) {
    if (row_of_[site] < 0) others.push_back(site);
  }
  add(others);
  return bands;
}

// Every rank sends what its tile of this number has measured for the others.
void StoredTiles::trade_blocks(const Communicator& ranks, Bands& bands, Index tile) {
  std::vector<Index> sent_cells(ranks.ranks());
  std::vector<Index> received_cells(ranks.ranks());
  std::vector<std::uint16_t*> places;
  bands.sent.clear();
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    if (rank == ranks.rank()) continue;
    const Range theirs = bands.of_rank[rank];
    for (Index band = theirs.begin; band < theirs.end && tile < tiles_; ++band) {
      if (!Bands::measures(bands.mine.begin + tile, band)) continue;
      bands.sent.resize(bands.sent.size() + kBlockCells);
      transpose(block(tile, band), &bands.sent[bands.sent.size() - kBlockCells]);
      sent_cells[rank] += kBlockCells;
    }
    for (Index mine = 0; mine < tiles_ && tile < theirs.size(); ++mine) {
      if (!Bands::measures(theirs.begin + tile, bands.mine.begin + mine)) continue;
      places.push_back(block(mine, theirs.begin + tile));
      received_cells[rank] += kBlockCells;
    }
  }
  bands.received.resize(places.size() * kBlockCells);
  ranks.exchange<std::uint16_t>(bands.sent, sent_cells, bands.received, received_cells);
  for (std::size_t i = 0; i < places.size(); ++i)
    std::copy_n(&bands.received[i * kBlockCells], kBlockCells, places[i]);
}

void StoredTiles::make_cells(const Call& call) {
  cells_.resize(tiles_ * bands_ * kBlockCells);
  kernels::touch_pages(call, std::span(cells_));
}

}  // namespace trivet::kmedoids::cpu
