// The scan's top-k selection on approximate distances, for one query in each float32 lane: it keeps each row
// that may be a neighbour within the filter's error. A total is an approximate distance, or its square if
// that is Euclidean. Include it after hwy/highway.h.
#if defined(TRIVET_SEARCH_CANDIDATES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEARCH_CANDIDATES_INL
#undef TRIVET_SEARCH_CANDIDATES_INL
#else
#define TRIVET_SEARCH_CANDIDATES_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "plugins/lib/distance/lanes-inl.hpp"
#include "plugins/lib/distance/recheck.hpp"
#include "plugins/lib/search/shortlist.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE::scan_lanes {

using FloatTag = hn::CappedTag<float, 16>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloat;
inline constexpr Index kLanes = hn::MaxLanes(kFloat);
inline constexpr float kNever = std::numeric_limits<float>::infinity();
using PerLane = std::array<float, kLanes>;

// Give or take `total_errors`, a total stands for a distance g' that differs from the true distance g by at
// most share x g + the query's error.
struct Tolerance {
  bool squares;  // totals are the squares of distances
  float share;   // below 1
  PerLane errors;
  PerLane total_errors;
};

// It logs each row that is within some lane's limit, with its totals. The limits for the k nearest follow
// from the totals alone, so nothing need be measured until they are final. With k = 0 the limits are given.
class Candidates {
 public:
  // The first `queries` lanes are in use, and at most `rows` rows will be offered.
  Candidates(Index queries, Index k, Index rows, const Tolerance& tolerance)
      : queries_(queries), k_(k), tolerance_(tolerance) {
    if (k <= kMostInVectors) std::fill_n(least_.begin(), k * kLanes, kNever);
    if (k > kMostInVectors) lists_.emplace(queries, k);
    for (Index lane = 0; lists_ && lane < queries; ++lane) lists_->clear(lane);
    make_room(std::min(rows, 2 * kLeastDropped + 4 * queries * k));
    set_limits(hn::Set(kFloat, kNever));
  }

  [[nodiscard]] Floats limits() const { return hn::LoadU(kFloat, limits_.data()); }

  // From a reduced distance for each lane. A row within it has g' <= g (1 + s) + e, less than set_limits()
  // allows.
  void limit_to(const double* bounds) {
    PerLane totals;
    for (Index lane = 0; lane < kLanes; ++lane)
      totals[lane] = static_cast<float>(tolerance_.squares ? bounds[lane] * bounds[lane] : bounds[lane]);
    set_limits(hn::LoadU(kFloat, totals.data()));
  }

  void make_room(Index rows) {
    if (count_ + rows <= std::ssize(rows_)) return;
    rows_.resize(2 * count_ + rows);
    Buffer<float> wider(std::ssize(rows_) * kLanes);
    std::copy_n(totals_.data(), count_ * kLanes, wider.data());
    totals_ = std::move(wider);
  }

  // Offers adjacent rows. It takes no branch on a total, which would be a coin toss.
  template <std::size_t kRows>
  HWY_INLINE void offer(Range rows, const std::array<Floats, kRows>& totals) {
    const Floats within = limits();
    float* logged_totals = totals_.data();
    std::int32_t* logged_rows = rows_.data();
    Index count = count_;
#pragma GCC unroll 8
    for (Index r = 0; r < Index{kRows}; ++r) {
      if (r >= rows.size()) break;
      hn::Store(totals[r], kFloat, logged_totals + count * kLanes);
      logged_rows[count] = static_cast<std::int32_t>(rows.begin + r);
      count += !hn::AllFalse(kFloat, totals[r] <= within);
    }
    count_ = count;
  }

  // Tightens the limits by the rows that were offered since it was last called. True if the log is crowded.
  bool tighten() {
    if (k_ == 0) return count_ > 0;
    if (seen_ == count_) return false;
    set_limits(k_ <= kMostInVectors ? rank_in_vectors() : rank_in_lists());
    if (count_ >= 2 * kept_ + kLeastDropped) drop_far_rows();
    seen_ = count_;
    return kept_ > 2 * queries_ * k_ + kLeastDropped;
  }

  // Empties the log into pairs, of which lane 0 has the query `first`, and hands them to `use` in batches.
  template <class Use>
  void take(Index first, const Use& use) {
    std::array<Pair, kPairsAtOnce + kLanes> pairs;
    Index taken = 0;
    drop_far_rows();
    for (Index i = 0; i < count_; ++i) {
      for (std::uint32_t left = bits_of(kFloat, totals_at(i) <= limits()); left != 0; left &= left - 1)
        pairs[taken++] = {static_cast<std::int32_t>(first + std::countr_zero(left)), rows_[i]};
      if (taken >= kPairsAtOnce || i + 1 == count_) use(std::span(pairs.data(), std::exchange(taken, 0)));
    }
    count_ = seen_ = kept_ = 0;
  }

 private:
  // A sweep through k vectors serves all lanes at once. Past this k, each lane's own list is quicker.
  static constexpr Index kMostInVectors = 64;
  static constexpr Index kLeastDropped = 512;
  static constexpr Index kPairsAtOnce = 256;

  [[nodiscard]] Floats totals_at(Index i) const { return hn::Load(kFloat, &totals_[i * kLanes]); }

  void drop_far_rows() {
    const Floats within = limits();
    Index kept = 0;
    for (Index i = 0, count = count_; i < count; ++i) {
      const Floats totals = totals_at(i);
      hn::Store(totals, kFloat, &totals_[kept * kLanes]);
      rows_[kept] = rows_[i];
      kept += !hn::AllFalse(kFloat, totals <= within);
    }
    count_ = kept_ = kept;
  }

  // Both return a total that k rows do not exceed.
  Floats rank_in_vectors() {
    float* const last = &least_[(k_ - 1) * kLanes];
    for (Index i = seen_; i < count_; ++i) {
      const Floats totals = totals_at(i);
      Floats before = hn::Zero(kFloat);
      for (float* place = least_.data(); place <= last; place += kLanes) {
        const Floats old = hn::Load(kFloat, place);
        hn::Store(hn::Min(old, hn::Max(before, totals)), kFloat, place);
        before = old;
      }
    }
    return hn::Load(kFloat, last);
  }
  Floats rank_in_lists() {
    for (Index i = seen_; i < count_; ++i) {
      for (std::uint32_t left = bits_of(kFloat, totals_at(i) <= limits()); left != 0; left &= left - 1) {
        const int lane = std::countr_zero(left);
        lists_->offer(lane, Neighbor::at(totals_[i * kLanes + lane], rows_[i], 0));
      }
    }
    PerLane bounds{};
    for (Index lane = 0; lane < queries_; ++lane) bounds[lane] = static_cast<float>(lists_->bound(lane));
    return hn::LoadU(kFloat, bounds.data());
  }

  // With k rows at g' <= G, no neighbour has g > (G + e) / (1 - s), so none has g' > (G + 2 e) (1 + s) /
  // (1 - s). A little more covers the roundings here. If a neighbour's total overflows, so does the limit.
  void set_limits(Floats totals) {
    const Floats errors = hn::LoadU(kFloat, tolerance_.errors.data());
    const Floats total_errors = hn::LoadU(kFloat, tolerance_.total_errors.data());
    const float factor = (1 + tolerance_.share) / (1 - tolerance_.share) + 0x1p-19F;
    totals += total_errors;
    Floats limits =
        ((tolerance_.squares ? hn::Sqrt(totals) : totals) + errors + errors) * hn::Set(kFloat, factor);
    limits = (tolerance_.squares ? limits * limits : limits) + total_errors;
    hn::StoreU(hn::IfThenElse(hn::FirstN(kFloat, queries_), limits, hn::Set(kFloat, -1)), kFloat,
               limits_.data());
  }

  alignas(64) PerLane limits_;
  alignas(64) std::array<float, kMostInVectors * kLanes> least_;  // each lane's k least totals, ascending
  Index queries_;
  Index k_;
  Tolerance tolerance_;
  std::optional<Shortlists> lists_;  // of totals, in place of `least_`
  std::vector<std::int32_t> rows_;
  Buffer<float> totals_;
  Index count_ = 0;
  Index seen_ = 0;  // by tighten()
  Index kept_ = 0;  // when rows were last dropped
};

}  // namespace trivet::kernels::HWY_NAMESPACE::scan_lanes
HWY_AFTER_NAMESPACE();

#endif
