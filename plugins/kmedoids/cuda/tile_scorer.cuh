// The GPU's Scorer (see kernels.hpp), for any source of distances: it keeps the table of bounds on the GPU,
// sends each update there, and launches the tile kernels.
#pragma once

#include <memory>

#include "plugins/kmedoids/cuda/tile_kernels.cuh"
#include "plugins/lib/base/cuda/speed.hpp"

namespace trivet::kmedoids::cuda {

inline Index tiles_for(Index candidates) { return (candidates + kTile - 1) / kTile; }

// For each pair of sites, of a whole run of pam on the grid with k = 10, as fitted on an H200.
inline double grid_run_seconds(Index columns, const Slowdown& slowdown) {
  constexpr double kPairSeconds = 6e-12;
  constexpr double kColumnSeconds = 2e-14;
  return slowdown.float32 * (kPairSeconds + kColumnSeconds * static_cast<double>(columns));
}

// Keeps the buffer if it is large enough.
template <class T>
T* with_room(const Gpu& gpu, Buffer<T>& buffer, Index size) {
  if (buffer.size() < size) {
    buffer = Buffer<T>(gpu, 0);
    buffer = Buffer<T>(gpu, size);
  }
  return buffer.data();
}

template <class T>
const T* upload(const Gpu& gpu, Buffer<T>& buffer, std::span<const T> items) {
  with_room(gpu, buffer, std::ssize(items));
  buffer.upload(items);
  return buffer.data();
}

template <class Reduced>
__global__ void make_terms(DeviceUpdate<Reduced> update, const double* weights, ErrorModel errors) {
  const DeviceRun<Reduced>& run = update.runs[blockIdx.x];
  for (int i = threadIdx.x; i < run.end - run.begin; i += blockDim.x) {
    const Site site = update.sites[run.begin + i];
    run.terms[i] = errors.term<Reduced>(run, run.caps, weights[site], site);
  }
}

// `table` begins at the layer's shared column.
inline void find_gains(const Gpu& gpu, Table table, const double* costs, Index medoids, Range candidates,
                       double* out) {
  for_each(gpu, candidates.size(), [=] __device__(Index i) {
    const Index place = candidates.begin + i;
    double most = medoids == 0 ? 0 : -kInfinity;
    for (Index slot = 0; slot < medoids; ++slot)
      most = fmax(most, *table.cell(1 + slot, place) - costs[slot]);
    out[i] = *table.cell(0, place) + most;
  });
}

// What a scorer needs beside its source.
struct ScorerParts {
  Call call;
  Gpu gpu;
  const double* weights;  // on the device
  Index columns;          // of the points
  Buffer<Site> candidates;
  bool has_centres = false;
  std::vector<std::shared_ptr<void>> buffers;  // that the source points into

  [[nodiscard]] Tiles tiles(Range of) const {
    return {candidates.data(), candidates.size(), of.begin / kTile,
            static_cast<unsigned>(tiles_for(of.end) - of.begin / kTile)};
  }
  [[nodiscard]] Tiles all_tiles() const { return tiles({0, candidates.size()}); }

  // Calls start(range) for parts of `runs`, each of which is to be measured against all these tiles.
  template <class Source, class Start>
  void for_runs(Index runs, const Tiles& of, const Start& start) const {
    const auto pair_seconds =
        std::is_same_v<typename Source::Reduced, double> ? exact_pair_seconds : grid_run_seconds;
    in_short_launches(call, runs, pair_seconds(columns, slowdown_of(call)) * of.size * kTile * kRunLength,
                      start);
  }

  template <class T>
  T* allocate(Index size) {
    const auto buffer = std::make_shared<Buffer<T>>(gpu, size);
    buffers.push_back(buffer);
    return buffer->data();
  }
};

template <class Source>
class TileScorer : public Scorer {
 public:
  TileScorer(ScorerParts parts, const Source& source, const ErrorModel& errors)
      : parts_(std::move(parts)), gpu_(parts_.gpu), source_(source), errors_(errors) {
    if constexpr (Source::kHasCentres) {
      if (!parts_.has_centres) return;
      const Tiles tiles = parts_.all_tiles();
      radii_ = parts_.allocate<double>(tiles.size);
      gpu_.zero(radii_, tiles.size * sizeof(double));
      launch<measure_radii<Source>>(gpu_, {tiles.size, kTile}, source_, tiles, radii_);
    }
  }

  void clear(Range candidates, Index columns) override {
    const Tiles tiles = parts_.tiles(candidates);
    const Index width = Index{tiles.size} * kTile;
    table_ = {with_room(gpu_, cells_, width * columns), tiles.first * kTile, width};
    gpu_.zero(table_.cells, width * columns * sizeof(double));
  }

  void add(const Update& update, Range candidates) override {
    const DeviceUpdate<Reduced> on_device = upload_update(update);
    const Index count = std::ssize(update.runs);
    launch<make_terms<Reduced>>(gpu_, {count, kTile}, on_device, parts_.weights, errors_);
    const Tiles tiles = parts_.tiles(candidates);
    parts_.for_runs<Source>(count, tiles, [&](Range runs) {
      launch<add_runs<Source>>(gpu_, {tiles.size * runs.size(), kTile}, source_, tiles,
                               DeviceUpdate<Reduced>{on_device.runs + runs.begin, on_device.sites, radii_},
                               errors_, table_);
    });
  }

  void gains(Index shared_column, std::span<const double> removal_costs, Range candidates,
             std::span<double> out) override {
    const Table layer{table_.cells + shared_column * table_.width, table_.first, table_.width};
    find_gains(gpu_, layer, upload(gpu_, costs_, removal_costs), std::ssize(removal_costs), candidates,
               with_room(gpu_, gains_, candidates.size()));
    gains_.download(out);
  }

 private:
  using Reduced = typename Source::Reduced;

  using Caps = std::array<Buffer<double>, kHinges>;

  DeviceUpdate<Reduced> upload_update(const Update& update) {
    for (std::size_t layer = 0; layer < update.caps.size(); ++layer) {
      if (layer == caps_.size()) caps_.push_back({{{gpu_, 0}, {gpu_, 0}, {gpu_, 0}, {gpu_, 0}}});
      for (const auto& [fresh, old] : {std::pair{kNewFirst, kOldFirst}, {kNewSecond, kOldSecond}}) {
        std::swap(caps_[layer][fresh], caps_[layer][old]);
        upload(gpu_, caps_[layer][fresh], update.caps[layer][fresh]);
      }
    }
    Index count = 0;
    for (const Run& run : update.runs) count += run.end - run.begin;
    Term<Reduced>* terms = with_room(gpu_, terms_, count);
    std::vector<DeviceRun<Reduced>> runs;
    for (const Run& run : update.runs) {
      const Caps& caps = caps_[run.layer];
      runs.push_back({run, {caps[0].data(), caps[1].data(), caps[2].data(), caps[3].data()}, terms});
      terms += run.end - run.begin;
    }
    return {upload<DeviceRun<Reduced>>(gpu_, runs_, runs), upload(gpu_, sites_, std::span(update.sites)),
            radii_};
  }

  ScorerParts parts_;
  Gpu gpu_;
  Source source_;
  ErrorModel errors_;
  double* radii_ = nullptr;
  Table table_{};
  Buffer<double> cells_{gpu_, 0};
  std::vector<Caps> caps_;  // by layer
  Buffer<DeviceRun<Reduced>> runs_{gpu_, 0};
  Buffer<Site> sites_{gpu_, 0};
  Buffer<Term<Reduced>> terms_{gpu_, 0};
  Buffer<double> costs_{gpu_, 0};
  Buffer<double> gains_{gpu_, 0};
};

template <class Source>
std::unique_ptr<Scorer> scorer_on(ScorerParts parts, const Source& source, const ErrorModel& errors) {
  return std::make_unique<TileScorer<Source>>(std::move(parts), source, errors);
}

// `step` is in the units of the source's distances.
template <class Source>
std::unique_ptr<Scorer> stored_scorer_on(ScorerParts parts, const Source& source, Index sites, double step,
                                         const ErrorModel& errors) {
  const Phase phase(parts.call, "distances");
  const Tiles tiles = parts.all_tiles();
  const StoredSteps stored{parts.allocate<ushort4>(tiles.size * sites * (kTile / 4)), sites};
  parts.for_runs<Source>((sites + kRunLength - 1) / kRunLength, tiles, [&](Range runs) {
    launch<store_distances<Source>>(parts.gpu, {tiles.size * runs.size(), kTile}, source, tiles,
                                    static_cast<typename Source::Reduced>(1 / step), stored, runs.begin);
  });
  parts.gpu.wait();
  return scorer_on(std::move(parts), stored, errors);
}

}  // namespace trivet::kmedoids::cuda
