// Takes a few vectors of queries through adjacent rows, and measures the pairs that a filter leaves.
#include "plugins/lib/search/scan/scan.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/search/scan/scan_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/search/scan/float_filter-inl.hpp"
#include "plugins/lib/search/scan/half_filter-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

using namespace scan_lanes;

class RowScan {
 public:
  RowScan(const ScanTask& task, Collector& collector)
      : task_(task),
        collector_(collector),
        k_(dynamic_cast<NearestCollector*>(&collector) == nullptr ? 0 : collector.wanted()),
        count_(std::ssize(task.queries)),
        padded_(count_, task.points.columns()) {
    padded_.load(task.source, task.queries);
    candidates_.reserve(divided_up(count_, kLanes));
  }

  template <class Filter>
  void run() {
    constexpr Index kChunksPerCheck = 64;
    Filter filter(task_, padded_);
    collector_.open({0, count_});
    for (Index v = 0; v * kLanes < count_; ++v) {
      candidates_.emplace_back(std::min(kLanes, count_ - v * kLanes), k_, task_.rows.size(),
                               filter.tolerance(v));
      if (k_ == 0) candidates_[v].limit_to(collector_.bounds() + v * kLanes);
    }
    for (Index first = task_.rows.begin, chunks = 1; first < task_.rows.end; ++chunks) {
      if (task_.allowance < 0) return;
      if (chunks % kChunksPerCheck == 0) task_.call.check_stop();
      const Range chunk = chunk_from(first);
      for (Candidates& candidates : candidates_) candidates.make_room(chunk.size());
      filter.scan(chunk, candidates_);
      tighten();
      first = chunk.end;
    }
    for (Index v = 0; v < std::ssize(candidates_); ++v) measure_candidates(v);
    collector_.close({0, count_});
  }

 private:
  // Chunks start small, so that the limits tighten early, and grow until they fill a part of the cache.
  [[nodiscard]] Range chunk_from(Index first) const {
    constexpr Index kChunkCells = 1 << 14;
    constexpr Index kLeast = 32;
    const Index most = std::max(kLeast, kChunkCells / (task_.points.columns() + 8) / kLeast * kLeast);
    return {first, std::min(first + std::clamp(first - task_.rows.begin, kLeast, most), task_.rows.end)};
  }

  HWY_NOINLINE void tighten() {
    for (Index v = 0; v < std::ssize(candidates_); ++v) {
      if (candidates_[v].tighten()) measure_candidates(v);
    }
  }

  HWY_NOINLINE void measure_candidates(Index v) {
    // The allowance is shared, so the pairs that any search must measure do not go through it.
    Index needless = -2 * std::min(kLanes, count_ - v * kLanes) * (k_ + 8);
    candidates_[v].take(v * kLanes, [&](std::span<Pair> pairs) HWY_ATTR {
      measure(padded_, task_.points, pairs);
      collector_.collect(pairs);
      needless += std::ssize(pairs);
    });
    if (needless > 0) task_.allowance -= needless;
    if (k_ == 0) candidates_[v].limit_to(collector_.bounds() + v * kLanes);
  }

  const ScanTask& task_;
  Collector& collector_;
  Index k_;  // 0 unless the collector keeps the nearest
  Index count_;
  PaddedRows padded_;
  std::vector<Candidates> candidates_;
};

void scan_task(const ScanTask& task, Collector& collector) {
  RowScan scan(task, collector);
  if (task.in_halves) return scan.run<HalfFilter>();
  with_norm(task.points.norm(), [&](auto norm) HWY_ATTR { scan.run<FloatFilter<norm()>>(); });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(scan_task);

void scan_rows(const ScanTask& task, Collector& collector) {
  HWY_DYNAMIC_DISPATCH(scan_task)(task, collector);
}

}  // namespace trivet::kernels
#endif
