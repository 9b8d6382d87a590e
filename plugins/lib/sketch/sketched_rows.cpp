// Sketcher::sketch(): centres several rows at once, and multiplies them by the map's weights, in SIMD.
#include <cstring>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/sketch/sketch.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/sketch/sketched_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/distance/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {
namespace {

// Nothing is fused, and no sum depends on the number of lanes, so every target gives the same bits.
constexpr Index kWidth = kSketchWidth + 1;
using RealTag = hn::CappedTag<double, 8>;
constexpr RealTag kReal;
constexpr Index kLanes = hn::MaxLanes(kReal);
constexpr Index kVectors = kWidth / kLanes;
// Eight sums at once hide the latency of adding.
constexpr Index kRows = kVectors < 8 ? 8 / kVectors : 1;
constexpr Index kPartialTotals = 8;

// Writes a row's offset from the centre, and returns its total (see accumulate()).
template <Norm kNorm, class T>
HWY_INLINE double offset_of(const T* row, std::span<const double> centre, double* offset) {
  const Index columns = std::ssize(centre);
  std::array<hn::Vec<RealTag>, kPartialTotals / kLanes> partial;
  partial.fill(hn::Zero(kReal));
  Index c = 0;
  while (c + kPartialTotals <= columns) {
    for (auto& totals : partial) {
      const auto difference = load_as_double(kReal, row + c) - hn::LoadU(kReal, &centre[c]);
      hn::StoreU(difference, kReal, offset + c);
      totals = accumulate_lanes<kNorm>(totals, difference);
      c += kLanes;
    }
  }
  std::array<double, kPartialTotals> totals;
  for (std::size_t v = 0; v < partial.size(); ++v) hn::StoreU(partial[v], kReal, &totals[v * kLanes]);
  double total = 0;
  for (const double part : totals) total = kNorm == Norm::kMax ? std::max(total, part) : total + part;
  for (; c < columns; ++c) {
    offset[c] = row[c] - centre[c];
    total = accumulate(kNorm, total, offset[c]);
  }
  return total;
}

// The weighted sums of kRows offsets.
HWY_NOINLINE void project(const double* offsets, Index columns, const double* weights, double* coordinates) {
  std::array<hn::Vec<RealTag>, kRows * kVectors> sums;
  sums.fill(hn::Zero(kReal));
  for (Index c = 0; c < columns; ++c, weights += kWidth) {
#pragma GCC unroll 4
    for (Index r = 0; r < kRows; ++r) {
      const auto offset = hn::Set(kReal, offsets[r * columns + c]);
#pragma GCC unroll 16
      for (Index v = 0; v < kVectors; ++v)
        sums[r * kVectors + v] += offset * hn::LoadU(kReal, weights + v * kLanes);
    }
  }
  for (Index v = 0; v < kRows * kVectors; ++v) hn::StoreU(sums[v], kReal, coordinates + v * kLanes);
}

// SketchRule::finish(), a vector at a time.
HWY_INLINE void finish(const SketchRule& rule, const double* coordinates, double total, SketchedRow& entry) {
  const hn::Rebind<float, RealTag> floats;
  const auto most = hn::Set(kReal, rule.narrow(kInfinity));
  const std::int32_t row = entry.row;
  static_assert(sizeof entry == kWidth * sizeof(float));  // so the spare coordinate lands on the row
  for (Index a = 0; a < kWidth; a += kLanes) {
    const auto scaled = hn::LoadU(kReal, coordinates + a) * hn::Set(kReal, rule.scale);
    const auto narrow = hn::DemoteTo(floats, hn::Min(hn::Max(scaled, hn::Neg(most)), most));
    std::memcpy(reinterpret_cast<char*>(&entry) + a * sizeof(float), &narrow, kLanes * sizeof(float));
  }
  entry.row = row;
  if (rule.norm != Norm::kL2 || rule.columns <= kSketchWidth) return;
  for (Index a = 0; a < kSketchWidth - 1; ++a) total -= coordinates[a] * coordinates[a];
  entry.at.back() = rule.narrow(std::sqrt(std::max(total, 0.0)));
}

template <Norm kNorm, class T>
void sketch_in_norm(const Sketcher& sketcher, const Points& points, RowReader<T>& read,
                    std::span<SketchedRow> entries, double* from_centre) {
  const SketchRule rule = sketcher.rule();
  const Sketcher::Map& map = sketcher.map();
  std::vector<double> offsets(kRows * rule.columns);
  std::array<double, kRows> totals;
  std::array<double, kRows * kWidth> coordinates;
  for (Index first = 0; first < std::ssize(entries); first += kRows) {
    const Index count = std::min(kRows, std::ssize(entries) - first);
    for (Index r = 0; r < count; ++r) {
      if (constexpr Index kAhead = 16; first + r + kAhead < std::ssize(entries))
        prefetch_row(points, entries[first + r + kAhead].row);
      totals[r] = offset_of<kNorm>(read(entries[first + r].row), map.centre, &offsets[r * rule.columns]);
    }
    project(offsets.data(), rule.columns, map.weights.data(), coordinates.data());
    for (Index r = 0; r < count; ++r) {
      finish(rule, &coordinates[r * kWidth], totals[r], entries[first + r]);
      if (from_centre != nullptr) from_centre[first + r] = reduced_from_total(kNorm, totals[r]);
    }
  }
}

void sketch_entries(const Sketcher& sketcher, const Points& points, std::span<SketchedRow> entries,
                    double* from_centre) {
  with_reader(points, [&](auto read) HWY_ATTR {
    with_norm(points.norm(), [&](auto norm) HWY_ATTR {
      sketch_in_norm<norm()>(sketcher, points, read, entries, from_centre);
    });
  });
}

}  // namespace
}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::kernels {

HWY_EXPORT(sketch_entries);

void Sketcher::sketch(const Points& points, std::span<SketchedRow> entries, double* from_centre) const {
  HWY_DYNAMIC_DISPATCH(sketch_entries)(*this, points, entries, from_centre);
}

}  // namespace trivet::kernels
#endif
