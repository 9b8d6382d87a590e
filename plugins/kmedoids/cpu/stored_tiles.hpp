// A matrix of all rough distances, of 2 bytes a pair, for inputs whose distances cost more to measure than to
// read. For each tile of 64 candidates it holds each site's 64 distances, rounded down to whole steps.
#pragma once

#include "plugins/kmedoids/cpu/simd_kernels.hpp"
#include "trivet/memory.hpp"

namespace trivet::kmedoids::cpu {

// It is filled in blocks: a band of 64 rows against a tile. Steps are in the units of the source's distances.
class StoredTiles {
 public:
  using Reduced = float;

  // From tiles of the candidates. The rows are the candidates of each rank, in their order. So the distances
  // between two tiles can be measured once, and stored both ways. Every rank that has candidates makes this
  // call.
  template <class Tiles>
  StoredTiles(const Call& call, const Tiles& source, std::span<const Site> candidates, Site sites,
              double step);
  // From given distances, which are read in their own order, whatever that of the candidates.
  StoredTiles(const Call& call, const kernels::PairDistances& sites, std::span<const Site> candidates,
              double step);

  void reduced_distances(Index tile, std::span<const Site> sites, float* out) const {
    simd().stored_distances(&cells_[tile * bands_ * kBlockCells], row_of_.data(), sites, out);
  }
  // The sites are scattered, so the hardware does not see them coming.
  void prefetch(Index tile, std::span<const Site> sites) const;

 private:
  struct Bands;

  Bands arrange_rows(const Communicator& ranks, std::span<const Site> candidates);
  void trade_blocks(const Communicator& ranks, Bands& bands, Index tile);
  std::uint16_t* block(Index tile, Index band) { return &cells_[(tile * bands_ + band) * kBlockCells]; }
  void make_cells(const Call& call);

  Index tiles_;
  Index bands_ = 0;
  std::vector<std::int32_t> row_of_;  // by site
  RawVector<std::uint16_t> cells_;    // by tile, row and lane
};

}  // namespace trivet::kmedoids::cpu
