// The scan's register-blocked loop over queries and rows, like that of a matrix product, and the packing of
// its operands. Include it after hwy/highway.h.
#if defined(TRIVET_SEARCH_PANELS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEARCH_PANELS_INL
#undef TRIVET_SEARCH_PANELS_INL
#else
#define TRIVET_SEARCH_PANELS_INL
#endif

#include <hwy/highway.h>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/search/scan/candidates-inl.hpp"
#include "plugins/lib/search/scan/scan.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE::scan_lanes {

// Turns cells into float32, which is finest near 0, after taking off a centre.
class Narrowing {
 public:
  // The centre is a median of three rows, which no single outlier moves; or 0.
  Narrowing(const Points& points, bool centred) : points_(points) {
    constexpr Index kLeastPeriod = 128;  // a short centre is repeated, to fill whole vectors
    const Index columns = points.columns();
    centre_.resize(columns < kLeastPeriod ? 8 * columns * divided_up(kLeastPeriod, 8 * columns) : columns);
    for (Index c = 0; c < columns && centred; ++c) {
      const auto [low, high] = std::minmax({points(0, c), points(points.rows() - 1, c)});
      centre_[c] = std::clamp(points(points.rows() / 2, c), low, high);
    }
    for (Index c = columns; c < std::ssize(centre_); ++c) centre_[c] = centre_[c - columns];
  }

  // At most a period of the centre.
  template <class T>
  HWY_INLINE void narrow(const T* cells, Index count, float* narrow) const {
    constexpr Index kAheadBytes = 2048;
    const hn::CappedTag<double, 8> d;
    const hn::Rebind<float, decltype(d)> floats;
    constexpr Index kDoubles = hn::MaxLanes(d);
    const double* centre = centre_.data();
    Index i = 0;
    for (; i + kDoubles <= count; i += kDoubles) {
      __builtin_prefetch(cells + i + kAheadBytes / sizeof(T));
      hn::StoreU(hn::DemoteTo(floats, load_as_double(d, cells + i) - hn::LoadU(d, centre + i)), floats,
                 narrow + i);
    }
    for (; i < count; ++i) narrow[i] = static_cast<float>(cells[i] - centre[i]);
  }

  HWY_NOINLINE void narrow_rows(Range rows, float* cells) {
    const Index columns = points_.columns();
    const Index period = std::ssize(centre_) / columns;
    for (Index first = rows.begin; first < rows.end; first += period, cells += period * columns) {
      const Index count = std::min(period, rows.end - first);
      if (points_.is_packed()) {
        points_.visit([&](const auto* all)
                          HWY_ATTR { narrow(all + first * columns, count * columns, cells); });
        continue;
      }
      read_.resize(centre_.size());
      prefetch_row(points_, std::min(first + count, points_.rows() - 1));
      for (Index i = 0; i < count; ++i) points_.read(first + i, &read_[i * columns]);
      narrow(read_.data(), count * columns, cells);
    }
  }

 private:
  const Points& points_;
  std::vector<double> centre_;
  std::vector<double> read_;  // a period of rows that are not packed
};

// A panel has a query in each lane, and a vector for each of their cells.
template <class Cell>
class Panels {
 public:
  Panels(Index queries, Index width)
      : width_(width), vectors_(divided_up(queries, kLanes)), cells_(vectors_ * width * kLanes) {
    std::fill_n(&cells_[(vectors_ - 1) * width * kLanes], width * kLanes, 0);
  }

  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index vectors() const { return vectors_; }
  const Cell* operator[](Index v) const { return &cells_[v * width_ * kLanes]; }

  void set(Index query, const Cell* cells) {
    Cell* lane = &cells_[query / kLanes * width_ * kLanes + query % kLanes];
#pragma GCC unroll 4
    for (Index c = 0; c < width_; ++c) lane[c * kLanes] = cells[c];
  }

 private:
  Index width_;
  Index vectors_;
  Buffer<Cell> cells_;
};

// The sums of kVectors panels with a few rows fill half of the 32 or 16 vector registers.
template <Index kVectors, class Filter>
struct Block {
  static constexpr Index kRows = kLanes == 16 ? 8 : 8 / kVectors;
  using Cell = typename Filter::Cell;
  using Tag = hn::Rebind<Cell, FloatTag>;
  using Sums = std::array<std::array<hn::Vec<Tag>, kRows>, kVectors>;

  // Past `count` rows, the last is repeated.
  static HWY_INLINE void sum(const Cell* queries, const Cell* cells, Index width, Index count, Sums& result) {
    const Tag d;
    const auto row = [=](Index r) { return cells + std::min(r, count - 1) * width; };
    Sums sums;
#pragma GCC unroll 8
    for (Index r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
      for (Index v = 0; v < kVectors; ++v) sums[v][r] = hn::Zero(d);
    }
    Index c = 0;
    do {
      __builtin_prefetch(row(kRows - 1) + width + c * kRows);  // the next rows, a little at each step
#pragma GCC unroll 8
      for (Index r = 0; r < kRows; ++r) {
        const auto cell = hn::Set(d, row(r)[c]);
#pragma GCC unroll 2
        for (Index v = 0; v < kVectors; ++v)
          sums[v][r] = Filter::add(sums[v][r], hn::Load(d, queries + (v * width + c) * kLanes), cell);
      }
    } while (++c < width);
#pragma GCC unroll 8
    for (Index r = 0; r < kRows; ++r) {
#pragma GCC unroll 2
      for (Index v = 0; v < kVectors; ++v) hn::Store(sums[v][r], d, reinterpret_cast<Cell*>(&result[v][r]));
    }
  }

  // Inlined, integer sums would be copied from register to register at each step by g++ 12.
  static HWY_NOINLINE void sum_apart(const Cell* queries, const Cell* cells, Index width, Index count,
                                     Sums& result) {
    sum(queries, cells, width, count, result);
  }
};

// Takes adjacent rows, as wide as the panels, past kVectors of them.
template <Index kVectors, class Filter, class Cell>
HWY_NOINLINE void scan_across(const Filter& filter, const Panels<Cell>& panels, Index first_panel,
                              const Cell* cells, Range rows, Candidates* candidates) {
  using Pass = Block<kVectors, Filter>;
  constexpr Index kRows = Pass::kRows;
  const Index width = panels.width();
  const Cell* queries = panels[first_panel];
  for (Index first = 0, count = rows.size(); first < count; first += kRows) {
    typename Pass::Sums sums;
    if constexpr (std::is_integral_v<Cell>) {
      Pass::sum_apart(queries, cells + first * width, width, count - first, sums);
    } else {
      Pass::sum(queries, cells + first * width, width, count - first, sums);
    }
#pragma GCC unroll 2
    for (Index v = 0; v < kVectors; ++v) {
      std::array<Floats, kRows> totals;
      Floats least = hn::Set(kFloat, kNever);
#pragma GCC unroll 8
      for (Index r = 0; r < kRows; ++r) {
        totals[r] = filter.total(sums[v][r], first_panel + v, std::min(first + r, count - 1));
        least = r == 0 ? totals[r] : hn::Min(least, totals[r]);
      }
      if (!hn::AllFalse(kFloat, least <= candidates[v].limits()))
        candidates[v].offer({rows.begin + first, rows.end}, totals);
    }
  }
}

template <class Filter, class Cell>
void scan_panels(const Filter& filter, const Panels<Cell>& panels, const Cell* cells, Range rows,
                 std::span<Candidates> candidates) {
  Index v = 0;
  for (; v + 2 <= panels.vectors(); v += 2) scan_across<2>(filter, panels, v, cells, rows, &candidates[v]);
  if (v < panels.vectors()) scan_across<1>(filter, panels, v, cells, rows, &candidates[v]);
}

}  // namespace trivet::kernels::HWY_NAMESPACE::scan_lanes
HWY_AFTER_NAMESPACE();

#endif
