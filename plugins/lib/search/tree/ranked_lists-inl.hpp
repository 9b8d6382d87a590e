// Top-k selection for short lists, by counting. A query's candidates wait unsorted. Then each one's rank is
// the number of lesser ones, counted in SIMD on 32-bit keys, with no branch. The keys keep only the leading
// bits of a total, so the ranks are nearly right, and an insertion sort in float64 has little left to do.
// Include it after hwy/highway.h.
#if defined(TRIVET_RANKED_LISTS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_RANKED_LISTS_INL
#undef TRIVET_RANKED_LISTS_INL
#else
#define TRIVET_RANKED_LISTS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>

#include "plugins/lib/distance/lanes-inl.hpp"
#include "plugins/lib/search/collector.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

// No greater total (see accumulate()) gives a reduced distance of at most `bound`, and it is finite. A total
// whose root rounds to at most w is below w^2 (1 + 2^-52 + ...). Squaring w errs by 2^-53, and fusing a
// total's operations moves it by twice that for each of its few columns; or else by less than the least
// normal number.
template <Norm kNorm>
HWY_INLINE double reach_of(double bound) {
  const double total =
      kNorm == Norm::kL2 ? bound * bound * (1 + 0x1p-48) + std::numeric_limits<double>::min() : bound;
  return std::min(total, std::numeric_limits<double>::max());
}

// Writes the lists of a NearestCollector directly.
template <Norm kNorm>
class RankedLists {
 public:
  static constexpr Index kLongest = 40;
  static constexpr Index kMostAdded = 32;

  // `rows` are those of the sites. If the queries come with a good reach, their first ranking can wait.
  RankedLists(NearestCollector& collector, Index queries, const std::int32_t* rows, bool have_reach)
      : collector_(collector),
        rows_(rows),
        k_(collector.wanted()),
        states_(queries),
        keys_(queries * capacity_),
        candidates_(queries * capacity_) {
    for (Index query = 0; query < queries; ++query)
      states_[query] = {
          .waiting = 0, .due = static_cast<std::int32_t>(have_reach ? most_waiting_ : k_), .listed = 0};
  }

  // Bit i of `sites` stands for site `first` + i, whose total is totals[i]. True if the query should be
  // ranked now.
  HWY_INLINE bool add(Index query, std::uint32_t sites, std::int32_t first, const double* totals) {
    std::int32_t count = states_[query].waiting;
    std::int32_t* keys = &keys_[query * capacity_];
    Candidate* candidates = &candidates_[query * capacity_];
    for (; sites != 0; sites &= sites - 1, ++count) {
      const int i = std::countr_zero(sites);
      keys[count] = (leading_bits(totals[i]) & ~kPlaceBits) | count;
      candidates[count] = {totals[i], first + i};
    }
    states_[query].waiting = count;
    return count >= states_[query].due;
  }

  // Takes the query's candidates into its list, and returns its reach.
  HWY_NOINLINE double rank(Index query) {
    State& state = states_[query];
    const Index count = std::exchange(state.waiting, 0);
    const Index k = k_;
    put_in_order(&keys_[query * capacity_], count);
    Neighbor* list = collector_.of(query).data();
    Index listed = state.listed;
    Neighbor worst = listed == k ? list[k - 1] : Neighbor::none(collector_.bounds()[query]);
    double reach = reach_of<kNorm>(worst.reduced());
    for (Index i = 0; i < count && order_[i] <= (leading_bits(reach) | kPlaceBits); ++i) {
      const auto [total, site] = candidates_[query * capacity_ + (order_[i] & kPlaceBits)];
      const Neighbor neighbor = Neighbor::at(reduced_from_total(kNorm, total), rows_[site], site);
      if (!(neighbor < worst)) continue;
      Index place = listed < k ? listed++ : k - 1;
      for (; place > 0 && neighbor < list[place - 1]; --place) list[place] = list[place - 1];
      list[place] = neighbor;
      if (listed < k) continue;
      worst = list[k - 1];
      reach = reach_of<kNorm>(worst.reduced());
    }
    state.listed = static_cast<std::int32_t>(listed);
    state.due = static_cast<std::int32_t>(k / 2 + 1);
    return reach;
  }

  void close() {
    for (Index query = 0; query < states_.size(); ++query) {
      if (states_[query].waiting > 0) rank(query);
      std::ranges::fill(collector_.of(query).subspan(states_[query].listed), Neighbor::none());
    }
  }

 private:
  static constexpr std::int32_t kPlaceBits = 0xff;  // of a key: its candidate's place, which makes it unique
  static constexpr Index kKeysAtOnce = 16;
  static constexpr Index kSpare = 8;  // candidates beyond k that a good reach may be expected to find
  static_assert(kLongest + kSpare + kMostAdded <= kPlaceBits);

  struct Candidate {
    double total;
    std::int32_t site;
  };
  struct State {
    std::int32_t waiting;
    std::int32_t due;  // how many may wait
    std::int32_t listed;
  };

  static std::int32_t leading_bits(double total) {
    return static_cast<std::int32_t>(std::bit_cast<std::int64_t>(total) >> 32);
  }

  HWY_INLINE void put_in_order(std::int32_t* keys, Index count) {
    const hn::CappedTag<std::int32_t, kKeysAtOnce> d;
    constexpr Index kKeyLanes = hn::MaxLanes(d);
    constexpr Index kVectors = kKeysAtOnce / kKeyLanes;
    HWY_ALIGN std::array<std::int32_t, kPlaceBits + 1> ranks;
    for (Index first = 0; first < count; first += kKeysAtOnce) {
      std::array<hn::Vec<decltype(d)>, kVectors> lesser;
      lesser.fill(hn::Zero(d));
      for (Index other = 0; other < count; ++other) {
        for (Index v = 0; v < kVectors; ++v)
          lesser[v] = lesser[v] -
                      hn::VecFromMask(d, hn::Set(d, keys[other]) < hn::Load(d, keys + first + v * kKeyLanes));
      }
      for (Index v = 0; v < kVectors; ++v) hn::Store(lesser[v], d, &ranks[first + v * kKeyLanes]);
    }
    for (Index i = 0; i < count; ++i) order_[ranks[i]] = keys[i];
  }

  NearestCollector& collector_;
  const std::int32_t* rows_;
  Index k_;
  // Before the first ranking. Later ones come sooner, since they shorten a reach that has proved too long.
  Index most_waiting_ = k_ + kSpare;
  Index capacity_ = ((most_waiting_ + kMostAdded) / kKeysAtOnce + 1) * kKeysAtOnce;
  Buffer<State> states_;
  Buffer<std::int32_t> keys_;
  Buffer<Candidate> candidates_;
  std::array<std::int32_t, kPlaceBits + 1> order_;
};

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
