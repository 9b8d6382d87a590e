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
  RowScan(const ScanTask& task, Shortlists& lists)
      : task_(task), lists_(lists), count_(std::ssize(task.queries)), wide_(count_, task.points.columns()) {
    wide_.load(task.source, task.queries);
    candidates_.reserve(divided_up(count_, kLanes));
    pairs_.reserve(2 * std::min(count_, kLanes) * task.k);
  }

  template <class Filter>
  void run() {
    constexpr Index kChunksPerCheck = 64;
    Filter filter(task_, wide_);
    for (Index v = 0; v * kLanes < count_; ++v)
      candidates_.emplace_back(std::min(kLanes, count_ - v * kLanes), task_.k, task_.rows.size(),
                               filter.tolerance(v));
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
    pairs_.clear();
    candidates_[v].take(v * kLanes, pairs_);
    // The allowance is shared, so the pairs that any search must measure do not go through it.
    const Index expected = 2 * std::min(kLanes, count_ - v * kLanes) * (task_.k + 8);
    if (std::ssize(pairs_) > expected) task_.allowance -= std::ssize(pairs_) - expected;
    measure(wide_, task_.points, pairs_);
    for (const Pair& pair : pairs_) lists_.offer(pair.query, Neighbor::at(pair.reduced, pair.row, 0));
  }

  const ScanTask& task_;
  Shortlists& lists_;
  Index count_;
  WideRows wide_;
  std::vector<Candidates> candidates_;
  std::vector<Pair> pairs_;
};

void scan_task(const ScanTask& task, Shortlists& lists) {
  RowScan scan(task, lists);
  if (task.in_halves) return scan.run<HalfFilter>();
  if (task.points.norm() == Norm::kL2) scan.run<FloatFilter<Norm::kL2>>();
  if (task.points.norm() == Norm::kL1) scan.run<FloatFilter<Norm::kL1>>();
  if (task.points.norm() == Norm::kMax) scan.run<FloatFilter<Norm::kMax>>();
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(scan_task);

void scan_rows(const ScanTask& task, Shortlists& lists) { HWY_DYNAMIC_DISPATCH(scan_task)(task, lists); }

}  // namespace trivet::kernels
#endif
