#include "plugins/kmedoids/cpu/simd_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/kmedoids/cpu/simd_kernels.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

#include "plugins/lib/base/integer_dot-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kmedoids::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
using kernels::HWY_NAMESPACE::dot_halves;
using kernels::HWY_NAMESPACE::Words;
using kernels::HWY_NAMESPACE::WordTag;
using Floats = hn::Rebind<float, WordTag>;

// The running sums and their operands fill the registers: 32 with AVX-512, else 16.
constexpr bool kManyRegisters = HWY_TARGET <= HWY_AVX3;
constexpr Index kWordLanes = hn::MaxLanes(WordTag());

template <Index kRows, Index kVectors>
HWY_INLINE void some_grid_distances(const std::int32_t* tile, const std::int32_t* rows, Index row_words,
                                    const Site* sites, float* out) {
  const WordTag d;
  const hn::RebindToUnsigned<WordTag> du;
  const Index last = row_words - 1;
  std::array<const std::int32_t*, kRows> row{};
  for (Index i = 0; i < kRows; ++i) row[i] = rows + sites[i] * row_words;
  for (Index lane = 0; lane < kTileLanes; lane += kVectors * kWordLanes) {
    const auto mine = [&](Index word, Index i) HWY_ATTR {
      return hn::Load(d, tile + word * kTileLanes + lane + i % kVectors * kWordLanes);
    };
    std::array<Words, kRows * kVectors> dots;
#pragma GCC unroll 32
    for (Index i = 0; i < kRows * kVectors; ++i) dots[i] = hn::Zero(d);
    for (Index w = 0; w < last; ++w) {
#pragma GCC unroll 32
      for (Index i = 0; i < kRows * kVectors; ++i) {
        dots[i] = dot_halves(dots[i], mine(w, i), hn::Set(d, row[i / kVectors][w]));
#if HWY_TARGET > HWY_AVX3_DL && HWY_TARGET <= HWY_SSE4
        // g++ 12 would otherwise make all products first, and spill the sums.
        asm volatile("" : "+v"(dots[i].raw));
#endif
      }
    }
#pragma GCC unroll 32
    for (Index i = 0; i < kRows * kVectors; ++i) {
      const auto lengths =
          hn::BitCast(du, mine(last, i)) + hn::BitCast(du, hn::Set(d, row[i / kVectors][last]));
      const auto squared = lengths - hn::ShiftLeft<1>(hn::BitCast(du, dots[i]));
      hn::StoreU(hn::Sqrt(hn::ConvertTo(Floats(), squared)), Floats(),
                 out + i / kVectors * kTileLanes + lane + i % kVectors * kWordLanes);
    }
  }
}

void grid_distances(const std::int32_t* tile, const std::int32_t* rows, Index row_words,
                    std::span<const Site> sites, float* out) {
  constexpr Index kRows = 4;
  Index i = 0;
  for (; i + kRows <= std::ssize(sites); i += kRows)
    some_grid_distances<kRows, kManyRegisters ? 4 : 2>(tile, rows, row_words, &sites[i],
                                                       out + i * kTileLanes);
  for (; i < std::ssize(sites); ++i)
    some_grid_distances<1, 4>(tile, rows, row_words, &sites[i], out + i * kTileLanes);
}

void stored_distances(const std::uint16_t* tile, const std::int32_t* row_of, std::span<const Site> sites,
                      float* out) {
  const hn::Rebind<std::uint16_t, WordTag> halves;
  for (const Site site : sites) {
    const std::uint16_t* row = tile + row_of[site] * kTileLanes;
    for (Index lane = 0; lane < kTileLanes; lane += kWordLanes) {
      const Words steps = hn::PromoteTo(WordTag(), hn::Load(halves, row + lane));
      hn::StoreU(hn::ConvertTo(Floats(), steps), Floats(), out + lane);
    }
    out += kTileLanes;
  }
}

// The compiler vectorises it.
template <class T>
void round_block(const T* reduced, double per_step, std::uint16_t* out) {
  for (Index i = 0; i < kBlockCells; ++i) out[i] = whole_steps(reduced[i] * static_cast<T>(per_step));
}

void offer_medoids(Range places, const double* reduced, Index lanes, NearestLanes& nearest) {
  const hn::ScalableTag<double> d;
  for (Index lane = 0; lane < lanes; lane += static_cast<Index>(hn::Lanes(d))) {
    auto first_reduced = hn::LoadU(d, &nearest.first_reduced[lane]);
    auto second_reduced = hn::LoadU(d, &nearest.second_reduced[lane]);
    auto first = hn::LoadU(d, &nearest.first[lane]);
    auto second = hn::LoadU(d, &nearest.second[lane]);
    auto place = hn::Set(d, static_cast<double>(places.begin));
    for (Index i = 0; i < places.size(); ++i, place = place + hn::Set(d, 1)) {
      const auto value = hn::LoadU(d, reduced + i * kTileLanes + lane);
      second =
          hn::IfThenElse(value < first_reduced, first, hn::IfThenElse(value < second_reduced, place, second));
      first = hn::IfThenElse(value < first_reduced, place, first);
      second_reduced = hn::Min(second_reduced, hn::Max(first_reduced, value));
      first_reduced = hn::Min(first_reduced, value);
    }
    hn::StoreU(first_reduced, d, &nearest.first_reduced[lane]);
    hn::StoreU(second_reduced, d, &nearest.second_reduced[lane]);
    hn::StoreU(first, d, &nearest.first[lane]);
    hn::StoreU(second, d, &nearest.second[lane]);
  }
}

// ErrorModel::length.
template <class T>
HWY_INLINE void reduced_to_lengths(Metric metric, T* reduced, Index count) {
  if (metric != Metric::kCosine && metric != Metric::kHaversine) return;
  const hn::ScalableTag<T> d;
  for (Index i = 0; i < count; i += static_cast<Index>(hn::Lanes(d))) {
    const auto value = hn::LoadU(d, reduced + i);
    if (std::is_same_v<T, float> || metric == Metric::kCosine) {
      hn::StoreU(value * value, d, reduced + i);
    } else {
      hn::StoreU(hn::Asin(d, hn::Min(value * hn::Set(d, 0.5), hn::Set(d, 1))), d, reduced + i);
    }
  }
}

// Two hinges of four vectors at a time keep eight multiply-adds in flight.
template <int kCount, class T>
HWY_INLINE void add_some_hinges(const int* hinges, const Term<T>* terms, std::span<const std::uint8_t> picks,
                                const T* lengths, HingeSums<T>& sums) {
  constexpr Index kWide = 4;
  const hn::ScalableTag<T> d;
  const auto step = static_cast<Index>(hn::Lanes(d));
  for (Index lane = 0; lane < kTileLanes; lane += kWide * step) {
    const auto place = [&](Index i) { return &sums[hinges[i / kWide]][lane + i % kWide * step]; };
    std::array<hn::Vec<decltype(d)>, kCount * kWide> totals;
#pragma GCC unroll 8
    for (Index i = 0; i < kCount * kWide; ++i) totals[i] = hn::LoadU(d, place(i));
    const T* row = lengths + lane;
    for (const std::uint8_t pick : picks) {
      const Term<T>& term = terms[pick];
#pragma GCC unroll 8
      for (Index i = 0; i < kCount * kWide; ++i) {
        const auto rest = hn::Set(d, term.caps[hinges[i / kWide]]) - hn::LoadU(d, row + i % kWide * step);
        totals[i] = hn::MulAdd(hn::Max(rest, hn::Zero(d)), hn::Set(d, term.weight), totals[i]);
      }
      row += kTileLanes;
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kCount * kWide; ++i) hn::StoreU(totals[i], d, place(i));
  }
}

template <class T>
void add_hinges(Metric metric, std::span<RunSums<T>> runs, std::span<const std::uint8_t> picks, T* reduced) {
  reduced_to_lengths(metric, reduced, std::ssize(picks) * kTileLanes);
  for (auto& [sums, run, terms] : runs) {
    std::array<int, kHinges> hinges{};
    int count = 0;
    for (int hinge = 0; hinge < kHinges; ++hinge) {
      if (run.has(hinge)) hinges[count++] = hinge;
    }
    for (; count >= 2; count -= 2) add_some_hinges<2>(&hinges[count - 2], terms.data(), picks, reduced, sums);
    if (count == 1) add_some_hinges<1>(hinges.data(), terms.data(), picks, reduced, sums);
  }
}

// The compiler vectorises the lanes.
template <class T>
void credit_runs(const ErrorModel errors, std::span<RunSums<T>> runs, double* table) {
  for (RunSums<T>& each : runs) {
    const auto add_to = [&](Index column, double Credit::*part) HWY_ATTR {
      if (column == kNoColumn) return;
      double* HWY_RESTRICT lanes = table + column * kTileLanes;
      for (Index i = 0; i < kTileLanes; ++i) {
        lanes[i] += errors.credit({each.sums[0][i], each.sums[1][i], each.sums[2][i], each.sums[3][i]}).*part;
      }
    };
    if (each.run.has(kNewFirst)) add_to(each.run.shared_column, &Credit::shared);
    add_to(each.run.new_column, &Credit::new_column);
    add_to(each.run.old_column, &Credit::old_column);
    each.sums = {};
  }
}

void tile_gains(const double* table, std::span<const double> removal_costs, double* out) {
  const hn::ScalableTag<double> d;
  std::fill_n(out, kTileLanes, removal_costs.empty() ? 0 : -kInfinity);
  const double* own = table;
  for (const double cost : removal_costs) {
    own += kTileLanes;
    for (Index lane = 0; lane < kTileLanes; lane += static_cast<Index>(hn::Lanes(d))) {
      hn::StoreU(hn::Max(hn::LoadU(d, out + lane), hn::Load(d, own + lane) - hn::Set(d, cost)), d,
                 out + lane);
    }
  }
  for (Index lane = 0; lane < kTileLanes; ++lane) out[lane] += table[lane];
}

const SimdLoops* loops() {
  static constexpr SimdLoops kLoops{grid_distances,
                                    stored_distances,
                                    offer_medoids,
                                    tile_gains,
                                    {{round_block<float>, add_hinges<float>, credit_runs<float>},
                                     {round_block<double>, add_hinges<double>, credit_runs<double>}}};
  return &kLoops;
}

}  // namespace trivet::kmedoids::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kmedoids::cpu {

HWY_EXPORT(loops);

const SimdLoops& simd() { return *HWY_DYNAMIC_DISPATCH(loops)(); }

}  // namespace trivet::kmedoids::cpu
#endif
