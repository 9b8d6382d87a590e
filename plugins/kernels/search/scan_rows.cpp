// Sums every pair's differences in float32, with a query in each lane.
#include <cfloat>

#include "plugins/kernels/search/scan.hpp"
#include "trivet/memory.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kernels/search/scan_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/kernels/search/candidates-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

using namespace scan_lanes;

// Adjacent rows in float32.
struct Chunk {
  const float* cells;
  Index columns;
  Range rows;
};

// A filter may fuse.
template <Norm kNorm>
HWY_INLINE Floats add_difference(Floats total, Floats difference) {
  if constexpr (kNorm == Norm::kL2) return hn::MulAdd(difference, difference, total);
  return accumulate_lanes<kNorm>(total, difference);
}

// Takes kVectors panels of queries, each a vector for every column, through the chunk. The sums of a few
// rows fill half of the 32 or 16 vector registers.
template <Norm kNorm, Index kVectors>
HWY_NOINLINE void scan_across(const Chunk& chunk, const float* panels, Candidates* candidates) {
  constexpr Index kRows = kLanes == 16 ? 8 : 8 / kVectors;
  const Index columns = chunk.columns;
  const Index count = chunk.rows.size();
  for (Index first = 0; first < count; first += kRows) {
    std::array<const float*, kRows> rows;
    std::array<std::array<Floats, kRows>, kVectors> sums;
#pragma GCC unroll 8
    for (Index r = 0; r < kRows; ++r) {
      rows[r] = chunk.cells + std::min(first + r, count - 1) * columns;
      for (Index v = 0; v < kVectors; ++v) sums[v][r] = hn::Zero(kFloat);
    }
    Index c = 0;
    do {
      __builtin_prefetch(rows[kRows - 1] + columns + c * kRows);  // the next rows, a little at each step
#pragma GCC unroll 8
      for (Index r = 0; r < kRows; ++r) {
        const Floats cell = hn::Set(kFloat, rows[r][c]);
#pragma GCC unroll 2
        for (Index v = 0; v < kVectors; ++v)
          sums[v][r] =
              add_difference<kNorm>(sums[v][r], hn::Load(kFloat, panels + (v * columns + c) * kLanes) - cell);
      }
    } while (++c < columns);
#pragma GCC unroll 2
    for (Index v = 0; v < kVectors; ++v) {
      Floats least = sums[v][0];
#pragma GCC unroll 8
      for (Index r = 1; r < kRows; ++r) least = hn::Min(least, sums[v][r]);
      if (hn::AllFalse(kFloat, least <= candidates[v].limits())) continue;
#pragma GCC unroll 8
      for (Index r = 0; r < kRows; ++r) {
        if (first + r < count) candidates[v].offer(chunk.rows.begin + first + r, sums[v][r]);
      }
    }
  }
}

// For very few wide queries, which lie row after row: a lane is a column.
template <Norm kNorm>
HWY_NOINLINE void scan_along(const Chunk& chunk, const float* queries, Index count, Candidates& candidates) {
  constexpr Index kAhead = 1024;  // cells
  const Index columns = chunk.columns;
  const Index tail = columns - kLanes;  // the last vector overlaps the one before
  const auto overlap = hn::FirstN(kFloat, (kLanes - columns % kLanes) % kLanes);
  PerLane totals{};
  for (Index row = 0; row < chunk.rows.size(); ++row) {
    const float* cells = chunk.cells + row * columns;
    for (Index lane = 0; lane < count; ++lane) {
      const float* query = queries + lane * columns;
      const auto difference = [&](Index c) HWY_ATTR {
        return hn::LoadU(kFloat, query + c) - hn::LoadU(kFloat, cells + c);
      };
      Floats sums = add_difference<kNorm>(hn::Zero(kFloat), hn::IfThenZeroElse(overlap, difference(tail)));
      for (Index c = 0; c < tail; c += kLanes) {
        __builtin_prefetch(cells + c + kAhead);
        sums = add_difference<kNorm>(sums, difference(c));
      }
      totals[lane] = static_cast<float>(total_of_lanes<kNorm>(kFloat, sums));
    }
    candidates.offer(chunk.rows.begin + row, hn::LoadU(kFloat, totals.data()));
  }
}

// Float32 rows are used as they are. Others are first moved near 0, where float32 is finest.
class Narrowing {
 public:
  explicit Narrowing(const ScanTask& task)
      : points_(task.points),
        is_exact_(points_.is_float32() && task.source.is_float32()),
        centre_(points_.columns()) {
    for (Index c = 0; c < points_.columns() && !is_exact_; ++c) {
      const auto [low, high] = std::minmax({points_(0, c), points_(points_.rows() - 1, c)});
      centre_[c] = std::clamp(points_(points_.rows() / 2, c), low, high);  // a median, which no outlier moves
    }
    const Index columns = points_.columns();
    centre_.resize(columns * (columns < kLeastPeriod ? divided_up(kLeastPeriod, 8 * columns) * 8 : 1));
    for (Index c = columns; c < std::ssize(centre_); ++c) centre_[c] = centre_[c - columns];
  }

  HWY_NOINLINE Chunk chunk(Range rows) {
    const Index columns = points_.columns();
    if (is_exact_) return {static_cast<const float*>(points_.data()) + rows.begin * columns, columns, rows};
    const Index count = rows.size() * columns;
    if (std::ssize(cells_) < count) cells_.resize(count);
    points_.visit([&](const auto* cells) HWY_ATTR {
      for (Index first = 0; first < count; first += std::ssize(centre_))
        subtract(cells + rows.begin * columns + first, std::min(std::ssize(centre_), count - first),
                 &cells_[first]);
    });
    return {cells_.data(), columns, rows};
  }

  // Its cells stay finite, so that no difference is NaN.
  void narrow_query(const double* query, float* cells) const {
    subtract(query, points_.columns(), cells);
    for (Index c = 0; c < points_.columns(); ++c) cells[c] = std::min(std::max(cells[c], -FLT_MAX), FLT_MAX);
  }

  // Each float32 step of a sum errs by a share of 2^-24, or by less than FLT_MIN where it underflows.
  // Narrowing moves a query by 2^-24 of its length l, and a row within g of it by 2^-24 (l + g). Of a query
  // that is longer than 2^60, and may have been clamped, nothing is claimed.
  template <Norm kNorm>
  [[nodiscard]] Tolerance tolerance(const float* panel) const {
    const auto columns = static_cast<float>(points_.columns());
    Floats lengths = hn::Zero(kFloat);
    for (Index c = 0; c < points_.columns() && !is_exact_; ++c)
      lengths = add_difference<kNorm>(lengths, hn::Load(kFloat, panel + c * kLanes));
    if (kNorm == Norm::kL2) lengths = hn::Sqrt(lengths);
    const Floats errors =
        lengths * hn::Set(kFloat, 0x1p-22F) + hn::Set(kFloat, 2 * std::sqrt(columns * FLT_MIN));
    Tolerance tolerance{kNorm == Norm::kL2, (columns + 8) * 0x1p-23F};
    hn::StoreU(hn::IfThenElse(lengths <= hn::Set(kFloat, 0x1p60F), errors, hn::Set(kFloat, kNever)), kFloat,
               tolerance.errors.data());
    return tolerance;
  }

 private:
  static constexpr Index kLeastPeriod = 128;  // the centre is repeated to this length, for whole vectors

  template <class T>
  HWY_INLINE void subtract(const T* cells, Index count, float* narrow) const {
    const hn::CappedTag<double, 8> d;
    const hn::Rebind<float, decltype(d)> floats;
    constexpr Index kDoubles = hn::MaxLanes(d);
    const double* centre = centre_.data();
    Index i = 0;
    for (; i + kDoubles <= count; i += kDoubles)
      hn::StoreU(hn::DemoteTo(floats, load_as_double(d, cells + i) - hn::LoadU(d, centre + i)), floats,
                 narrow + i);
    for (; i < count; ++i) narrow[i] = static_cast<float>(cells[i] - centre[i]);
  }

  const Points& points_;
  bool is_exact_;
  std::vector<double> centre_;
  RawVector<float> cells_;
};

class RowScan {
 public:
  RowScan(const ScanTask& task, Shortlists& lists)
      : task_(task),
        lists_(lists),
        count_(std::ssize(task.queries)),
        columns_(task.points.columns()),
        vectors_(divided_up(count_, kLanes)),
        wide_(count_, columns_),
        narrowing_(task),
        panels_(vectors_ * columns_ * kLanes) {
    wide_.load(task.source, task.queries);
    std::fill_n(panel(vectors_ - 1), columns_ * kLanes, 0);
    const bool along = 4 * count_ <= kLanes && columns_ >= 4 * kLanes;
    std::vector<float> cells(columns_);
    for (Index query = 0; query < count_; ++query) {
      narrowing_.narrow_query(wide_[query], cells.data());
      float* lane = panel(query / kLanes) + query % kLanes;
      for (const float cell : cells) *std::exchange(lane, lane + kLanes) = cell;
      if (along) along_.insert(along_.end(), cells.begin(), cells.end());
    }
  }

  // Chunks start small, so that the limits tighten early, and grow until they fill a part of the cache.
  template <Norm kNorm>
  void run() {
    constexpr Index kChunkCells = 1 << 14;
    constexpr Index kLeastChunk = 32;
    constexpr Index kChunksPerCheck = 64;
    candidates_.reserve(vectors_);
    pairs_.reserve(2 * std::min(count_, kLanes) * task_.k);
    for (Index v = 0; v < vectors_; ++v)
      candidates_.emplace_back(std::min(kLanes, count_ - v * kLanes), task_.k, task_.rows.size(),
                               narrowing_.tolerance<kNorm>(panel(v)));
    const Index most = std::max(kLeastChunk, kChunkCells / (columns_ + 8) / kLeastChunk * kLeastChunk);
    for (Index first = task_.rows.begin, chunks = 1; first < task_.rows.end && task_.allowance >= 0;
         ++chunks) {
      const Index last =
          std::min(first + std::clamp(first - task_.rows.begin, kLeastChunk, most), task_.rows.end);
      scan<kNorm>(narrowing_.chunk({std::exchange(first, last), last}));
      if (chunks % kChunksPerCheck == 0) task_.call.check_stop();
    }
    for (Index v = 0; v < vectors_; ++v) measure_candidates(v);
  }

 private:
  float* panel(Index v) { return &panels_[v * columns_ * kLanes]; }

  template <Norm kNorm>
  void scan(const Chunk& chunk) {
    for (Candidates& candidates : candidates_) candidates.make_room(chunk.rows.size());
    Index v = 0;
    for (; v + 2 <= vectors_; v += 2) scan_across<kNorm, 2>(chunk, panel(v), &candidates_[v]);
    if (!along_.empty()) {
      scan_along<kNorm>(chunk, along_.data(), count_, candidates_[0]);
    } else if (v < vectors_) {
      scan_across<kNorm, 1>(chunk, panel(v), &candidates_[v]);
    }
    for (v = 0; v < vectors_; ++v) {
      if (candidates_[v].tighten()) measure_candidates(v);
    }
  }

  HWY_NOINLINE void measure_candidates(Index v) {
    pairs_.clear();
    candidates_[v].take(v * kLanes, pairs_);
    task_.allowance -= std::ssize(pairs_);
    measure(wide_, task_.points, pairs_);
    for (const Pair& pair : pairs_) lists_.offer(pair.query, Neighbor::at(pair.gap, pair.row, 0));
  }

  const ScanTask& task_;
  Shortlists& lists_;
  Index count_;
  Index columns_;
  Index vectors_;
  WideRows wide_;
  Narrowing narrowing_;
  Buffer<float> panels_;
  std::vector<float> along_;  // the queries for scan_along(), if that suits them
  std::vector<Candidates> candidates_;
  std::vector<Pair> pairs_;
};

void scan_task(const ScanTask& task, Shortlists& lists) {
  RowScan scan(task, lists);
  if (task.points.norm() == Norm::kL2) scan.run<Norm::kL2>();
  if (task.points.norm() == Norm::kL1) scan.run<Norm::kL1>();
  if (task.points.norm() == Norm::kMax) scan.run<Norm::kMax>();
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
