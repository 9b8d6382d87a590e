// The scan's approximate distances in float32, column by column as in metric.hpp, and the bound on their
// error. Include it after hwy/highway.h.
#if defined(TRIVET_SEARCH_FLOAT_FILTER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEARCH_FLOAT_FILTER_INL
#undef TRIVET_SEARCH_FLOAT_FILTER_INL
#else
#define TRIVET_SEARCH_FLOAT_FILTER_INL
#endif

#include <hwy/highway.h>

#include <cfloat>

#include "plugins/lib/search/scan/panels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE::scan_lanes {

// Float32 rows and queries are used as they are.
template <Norm kNorm>
class FloatFilter {
 public:
  using Cell = float;

  FloatFilter(const ScanTask& task, const PaddedRows& queries)
      : points_(task.points),
        columns_(points_.columns()),
        count_(std::ssize(task.queries)),
        is_exact_(points_.is_float32() && points_.is_packed() && task.source.is_float32()),
        narrowing_(points_, !is_exact_),
        panels_(count_, columns_) {
    const bool along = 4 * count_ <= kLanes && columns_ >= 4 * kLanes;
    std::vector<float> cells(columns_);
    for (Index query = 0; query < count_; ++query) {
      narrowing_.narrow(queries[query], columns_, cells.data());
      for (float& cell : cells) cell = std::min(std::max(cell, -FLT_MAX), FLT_MAX);  // no difference is NaN
      panels_.set(query, cells.data());
      if (along) along_.insert(along_.end(), cells.begin(), cells.end());
    }
  }

  // Each step of a sum errs by a share of 2^-24, or by less than FLT_MIN where it underflows. Narrowing
  // moves a query by 2^-24 of its length l, and a row within g of it by 2^-24 (l + g). Of a query that is
  // longer than 2^60, and may have been clamped, nothing is claimed.
  [[nodiscard]] Tolerance tolerance(Index v) const {
    const auto columns = static_cast<float>(columns_);
    Floats lengths = hn::Zero(kFloat);
    for (Index c = 0; c < columns_ && !is_exact_; ++c)
      lengths = add(lengths, hn::Load(kFloat, panels_[v] + c * kLanes), hn::Zero(kFloat));
    if (kNorm == Norm::kL2) lengths = hn::Sqrt(lengths);
    const Floats errors =
        lengths * hn::Set(kFloat, 0x1p-22F) + hn::Set(kFloat, 2 * std::sqrt(columns * FLT_MIN));
    Tolerance tolerance{kNorm == Norm::kL2, (columns + 8) * 0x1p-23F};
    hn::StoreU(hn::IfThenElse(lengths <= hn::Set(kFloat, 0x1p60F), errors, hn::Set(kFloat, kNever)), kFloat,
               tolerance.errors.data());
    return tolerance;
  }

  void scan(Range rows, std::span<Candidates> candidates) {
    if (along_.empty()) scan_panels(*this, panels_, cells_of(rows), rows, candidates);
    if (!along_.empty()) scan_along(cells_of(rows), rows, candidates[0]);
  }

  // A filter may fuse.
  static HWY_INLINE Floats add(Floats sum, Floats query, Floats cell) {
    const Floats difference = query - cell;
    if constexpr (kNorm == Norm::kL2) return hn::MulAdd(difference, difference, sum);
    return accumulate_lanes<kNorm>(sum, difference);
  }
  static HWY_INLINE Floats total(Floats sum, Index /*v*/, Index /*row*/) { return sum; }

 private:
  const float* cells_of(Range rows) {
    if (is_exact_) return static_cast<const float*>(points_.data()) + rows.begin * columns_;
    if (chunk_.size() < rows.size() * columns_) chunk_ = Buffer<float>(rows.size() * columns_);
    narrowing_.narrow_rows(rows, chunk_.data());
    return chunk_.data();
  }

  // For very few wide queries: a lane is a column.
  HWY_NOINLINE void scan_along(const float* cells, Range rows, Candidates& candidates) const {
    constexpr Index kAhead = 1024;         // cells
    const Index tail = columns_ - kLanes;  // the last vector overlaps the one before
    const auto overlap = hn::FirstN(kFloat, (kLanes - columns_ % kLanes) % kLanes);
    PerLane totals{};
    for (Index row = rows.begin; row < rows.end; ++row, cells += columns_) {
      for (Index lane = 0; lane < count_; ++lane) {
        const float* query = &along_[lane * columns_];
        Floats sums = hn::IfThenZeroElse(
            overlap, add(hn::Zero(kFloat), hn::LoadU(kFloat, query + tail), hn::LoadU(kFloat, cells + tail)));
        for (Index c = 0; c < tail; c += kLanes) {
          __builtin_prefetch(cells + c + kAhead);
          sums = add(sums, hn::LoadU(kFloat, query + c), hn::LoadU(kFloat, cells + c));
        }
        totals[lane] = static_cast<float>(total_of_lanes<kNorm>(kFloat, sums));
      }
      candidates.offer({row, row + 1}, std::array{hn::LoadU(kFloat, totals.data())});
    }
  }

  const Points& points_;
  Index columns_;
  Index count_;
  bool is_exact_;
  Narrowing narrowing_;
  Panels<float> panels_;
  std::vector<float> along_;  // the queries row after row, if scan_along() suits them
  Buffer<float> chunk_;
};

}  // namespace trivet::kernels::HWY_NAMESPACE::scan_lanes
HWY_AFTER_NAMESPACE();

#endif
