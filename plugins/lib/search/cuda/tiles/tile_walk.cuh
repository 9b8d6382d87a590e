// Exact k nearest neighbours by filter and refine. Sites lie in tiles of 256, and a frame is a run of tiles.
// A warp takes a block of queries through the frames, outwards from its home. In
// each frame it finds the tiles whose boxes each query reaches, has a filter scan each tile for just those
// queries, and rechecks the survivors in float64, 32 at a time. Any number of warps can share a block: they
// draw frames from one counter, and take turns at the shortlists.
#pragma once

#include "plugins/lib/base/cuda/instructions.cuh"
#include "plugins/lib/base/cuda/warp.cuh"
#include "plugins/lib/search/cuda/index/batch.hpp"
#include "plugins/lib/search/cuda/tiles/packing.hpp"

namespace trivet::kernels::cuda {

struct Walk {
  Batch batch;
  SketchRule rule;
  const TileBox* boxes;          // by node
  const TilePosition* sketches;  // by place
  const double* from_centre;     // by place
  int frame_depth;               // a frame has 2^frame_depth tiles, at most 32
  Int frames;
  Int blocks;
  Int* steps;  // by block: how many frames have been drawn
  Int* locks;  // by place
};

// A query, by its slot in the block, and a site.
struct Candidate {
  int slot;
  Int site;
};

// A whole warp calls it, each lane with a pair or with a negative site.
template <Norm kNorm>
[[gnu::noinline]] __device__ void recheck(const Walk& walk, Int place, Int site) {
  const Batch& batch = walk.batch;
  bool waiting = site >= 0;
  Entry entry{};
  if (waiting) {
    count_recheck();
    entry.row = batch.sites.site_rows[site];
    entry.reduced = batch.weight(
        place, site, reduced_between(kNorm, batch.queries, batch.rows[place], batch.sites.points, entry.row));
  }
  // No lane waits while it holds a lock.
  while (__any_sync(kWholeWarp, waiting)) {
    waiting = waiting && entry.reduced <= batch.list(place).limit();
    if (waiting && try_lock(walk.locks + place)) {
      batch.take(place, entry);
      unlock(walk.locks + place);
      waiting = false;
    }
  }
}

// One warp's search. A Filter has:
// - kNorm; kQueries, in a block; kGroup, the queries that it scans together;
// - Table, its arrays, and Shared, what a warp keeps in shared memory;
// - frame_of(tile), its number for the frame in which the tile's sites are rounded;
// - enter(frame); then scale(), and ready(frame, slot) for each query that reaches the frame;
// - threshold(slot, radius), the query's threshold in the filter's own terms, and kClosedThreshold, which
// nothing passes;
// - scan(search, tile), which offers each pair of an active query and a site that passes the threshold.
template <class Filter>
class WarpSearch {
  static constexpr int kQueries = Filter::kQueries;
  static constexpr int kQueriesPerLane = kQueries / kLanes;
  static constexpr int kGroup = Filter::kGroup;
  static constexpr unsigned kQueue = 2 * kLanes;

 public:
  struct Shared {
    typename Filter::Shared filter;
    float radii[kQueries];
    // Each is of two active queries, twice, which is how a tensor core starts its sums.
    Quad thresholds[kQueries / 2];
    Candidate queue[kQueue];
    unsigned char active[kQueries];  // the slots of the queries that reach the tile
  };

  __device__ WarpSearch(const Walk& walk, const typename Filter::Table& table, Shared& shared, Int block)
      : walk_(walk), shared_(shared), first_(block * kQueries), filter_(walk, table, shared.filter, first_) {}

  __device__ void run() {
    const Int last = min(first_ + kQueries, walk_.batch.count) - 1;
    const Int home_tile = walk_.batch.homes[first_ + (last - first_) / 2] >> kTileBits;
    while (true) {
      Int step = lane() == 0 ? atomicAdd(walk_.steps + first_ / kQueries, 1) : 0;
      step = __shfl_sync(kWholeWarp, step, 0);
      if (step >= walk_.frames) return;
      const Int offset = step % 2 != 0 ? (step + 1) / 2 : walk_.frames - step / 2;
      search_frame(((home_tile >> walk_.frame_depth) + offset) % walk_.frames, home_tile);
    }
  }

  [[nodiscard]] __device__ int active_count() const { return active_count_; }
  // Up to a whole group, the list of active queries goes on with closed thresholds.
  [[nodiscard]] __device__ int active_slot(int i) const { return shared_.active[i]; }
  [[nodiscard]] __device__ Quad thresholds_of_pair(int pair) const { return shared_.thresholds[pair]; }

  // Queues candidate_of(b) for each set bit b of each lane's `hits`. The thresholds may have tightened
  // afterwards.
  template <class CandidateOf>
  __device__ void offer(unsigned hits, const CandidateOf& candidate_of) {
    // Lanes begin at different bits, so that a queue's pairs are of many queries, and wait less for locks.
    const int turn = lane() + lane() / 4;
    hits = __funnelshift_r(hits, hits, turn);
    while (true) {
      Candidate pair{};
      bool admitted = false;
      for (; hits != 0 && !admitted; hits &= hits - 1) {
        pair = candidate_of((__ffs(hits) - 1 + turn) % 32);
        admitted =
            pair.site < walk_.batch.sites.shape.sites && walk_.batch.admits(first_ + pair.slot, pair.site);
      }
      const unsigned offering = __ballot_sync(kWholeWarp, admitted);
      if (offering == 0) return;
      if (admitted) shared_.queue[(queue_end_ + lanes_before(offering)) % kQueue] = pair;
      queue_end_ += __popc(offering);
      if (queue_end_ - queue_begin_ >= kLanes) tighten();
    }
  }

  // Rechecks what is queued, and tightens the thresholds.
  __device__ void tighten() {
    if (queue_begin_ == queue_end_) return;
    recheck_queue();
    read_radii();
    set_thresholds();
  }

 private:
  // The warps of a team list the queries from different ones on, so that they wait less for locks.
  [[nodiscard]] __device__ static int slot_of(int i) {
    const unsigned member = threadIdx.x / kLanes % Filter::kTeam;
    return static_cast<int>((i * kLanes + lane() + member * (kQueries / Filter::kTeam)) % kQueries);
  }

  __device__ void recheck_queue() {
    const unsigned count = min(queue_end_ - queue_begin_, unsigned{kLanes});
    __syncwarp();
    if (count == 0) return;
    const Candidate pair =
        lane() < count ? shared_.queue[(queue_begin_ + lane()) % kQueue] : Candidate{0, -1};
    queue_begin_ += count;
    recheck<Filter::kNorm>(walk_, first_ + pair.slot, pair.site);
    __syncwarp();
  }

  __device__ void read_radii() {
#pragma unroll
    for (int i = 0; i < kQueriesPerLane; ++i) {
      const Int place = min(first_ + slot_of(i), walk_.batch.count - 1);
      shared_.radii[slot_of(i)] = frame_radius(walk_.batch.list(place).limit(), filter_.scale());
    }
  }

  __device__ void set_thresholds() {
    __syncwarp();
    for (int i = lane(); i < (active_count_ + kGroup - 1) / kGroup * kGroup; i += kLanes) {
      if (i >= active_count_) shared_.active[i] = shared_.active[0];
      const int slot = shared_.active[i];
      const float threshold =
          i < active_count_ ? filter_.threshold(slot, shared_.radii[slot]) : Filter::kClosedThreshold;
      shared_.thresholds[i / 2].cells[i % 2] = shared_.thresholds[i / 2].cells[i % 2 + 2] = threshold;
    }
    __syncwarp();
  }

  // A bit for each tile of the frame that may hold something for the query.
  [[nodiscard]] __device__ unsigned reached_tiles(Int frame, int slot) const {
    const Int place = first_ + slot;
    if (place >= walk_.batch.count) return 0;
    const TreeShape& shape = walk_.batch.sites.shape;
    const TilePosition position = walk_.sketches[place];
    const float reach = walk_.rule.reach(walk_.batch.list(place).limit(), walk_.from_centre[place]);
    const auto reaches = [&](Int node) {
      const TileBox box = walk_.boxes[node];
      return box_reaches(Filter::kNorm, position, box, reach) && walk_.batch.may_admit(place, node);
    };
    if (!reaches((shape.first_leaf() >> walk_.frame_depth) + frame)) return 0;
    const Int first_tile = frame << walk_.frame_depth;
    const int tiles = min(1 << walk_.frame_depth, shape.filled_leaves() - first_tile);
    unsigned reached = 0;
    for (int t = 0; t < tiles; ++t) reached |= unsigned{reaches(shape.first_leaf() + first_tile + t)} << t;
    return reached;
  }

  __device__ void list_active(const unsigned (&reached)[kQueriesPerLane], int tile) {
    __syncwarp();
    active_count_ = 0;
#pragma unroll
    for (int i = 0; i < kQueriesPerLane; ++i) {
      const bool active = (reached[i] >> tile & 1) != 0;
      const unsigned actives = __ballot_sync(kWholeWarp, active);
      if (active) shared_.active[active_count_ + lanes_before(actives)] = slot_of(i);
      active_count_ += __popc(actives);
    }
    set_thresholds();
  }

  __device__ void enter(Int frame, const unsigned (&reached)[kQueriesPerLane]) {
    __syncwarp();
    filter_.enter(frame);
    read_radii();
#pragma unroll
    for (int i = 0; i < kQueriesPerLane; ++i) {
      if (reached[i] != 0) filter_.ready(frame, slot_of(i));
    }
  }

  __device__ void search_frame(Int frame, Int home_tile) {
    unsigned reached[kQueriesPerLane];
    unsigned any_reached = 0;
#pragma unroll
    for (int i = 0; i < kQueriesPerLane; ++i) any_reached |= reached[i] = reached_tiles(frame, slot_of(i));
    if (!__any_sync(kWholeWarp, any_reached != 0)) return;
    const int tiles = 1 << walk_.frame_depth;
    Int entered = -1;
    for (int i = 0; i < tiles; ++i) {
      const int tile = (home_tile ^ i) & (tiles - 1);  // at home, the nearest first
      if (!__any_sync(kWholeWarp, (any_reached >> tile & 1) != 0)) continue;
      if (const Int own = filter_.frame_of(frame * tiles + tile); own != entered)
        enter(entered = own, reached);
      list_active(reached, tile);
      filter_.scan(*this, frame * tiles + tile);
    }
    recheck_queue();
  }

  const Walk& walk_;
  Shared& shared_;
  Int first_;  // the place of slot 0
  Filter filter_;
  int active_count_ = 0;
  unsigned queue_begin_ = 0;
  unsigned queue_end_ = 0;
};

// Filter::kTeam warps in a row work on the same block. Later thread blocks come round to the same queries
// again, and either find them done or help, which spreads few queries and slow blocks over the whole GPU.
template <class Filter>
__global__ void __launch_bounds__(Filter::kWarps* kLanes, Filter::kResidentWarps / Filter::kWarps)
    walk_tiles(const __grid_constant__ Walk walk, const __grid_constant__ typename Filter::Table table) {
  auto& shared = shared_memory<typename WarpSearch<Filter>::Shared[Filter::kWarps]>();
  const unsigned warp = threadIdx.x / kLanes;
  const auto block = static_cast<Int>((blockIdx.x * Filter::kWarps + warp) / Filter::kTeam % walk.blocks);
  WarpSearch<Filter>(walk, table, shared[warp], block).run();
}

}  // namespace trivet::kernels::cuda
