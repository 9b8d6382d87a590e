// The scan's approximate squared Euclidean distances, as |q|^2 + |p|^2 - 2 q . p on rows rounded to 16-bit
// integers ("halves"), which take half the time of float32. Include it after hwy/highway.h.
#if defined(TRIVET_SEARCH_HALF_FILTER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEARCH_HALF_FILTER_INL
#undef TRIVET_SEARCH_HALF_FILTER_INL
#else
#define TRIVET_SEARCH_HALF_FILTER_INL
#endif

#include <hwy/highway.h>

#include "plugins/lib/base/integer_dot-inl.hpp"
#include "plugins/lib/search/scan/panels-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE::scan_lanes {

// Each row or query x becomes step x X, with a step of its own that makes the integers X about kLength long.
// So no dot product overflows.
class HalfFilter {
 public:
  using Cell = std::int32_t;  // two columns

  HalfFilter(const ScanTask& task, const PaddedRows& queries)
      : task_(task),
        columns_(task.points.columns()),
        narrowing_(task.points, true),
        panels_(std::ssize(task.queries), divided_up(columns_, 2 * kLanes) * kLanes),
        narrow_(2 * panels_.width()),
        query_steps_(panels_.vectors()),
        query_squares_(panels_.vectors()) {
    std::vector<Cell> words(panels_.width());
    for (Index query = 0; query < std::ssize(task.queries); ++query) {
      narrowing_.narrow(queries[query], columns_, narrow_.data());
      const Scale scale = round(words.data());
      panels_.set(query, words.data());
      query_steps_[query / kLanes][query % kLanes] = scale.step;
      query_squares_[query / kLanes][query % kLanes] = scale.square;
    }
  }

  // Rounding moves x by at most step sqrt(columns) / 2 and a few float32 errors: r (|x| + kShortest) in all.
  // With l the query's share of that, a row within g of it moves by r (l + g). The total of the rounded pair
  // q, p errs by less than 2^-20 (|q|^2 + |p|^2), where |p|^2 <= 2 |q|^2 + 2 |q - p|^2.
  [[nodiscard]] Tolerance tolerance(Index v) const {
    constexpr float kSpare = 1.01F;  // for the float32 sum of a length
    const float moved = kSpare * std::sqrt(static_cast<float>(columns_)) / (2 * kLength) + 0x1p-21F;
    Tolerance tolerance{true, moved + 0x1p-19F};
    for (Index lane = 0; lane < kLanes; ++lane) {
      const float length = kSpare * kLength * query_steps_[v][lane] + kShortest;
      tolerance.errors[lane] = 2 * moved * length;
      tolerance.total_errors[lane] = 0x1p-18F * length * length;
    }
    return tolerance;
  }

  void scan(Range rows, std::span<Candidates> candidates) {
    if (std::ssize(scales_) < rows.size()) chunk_ = Buffer<Cell>(rows.size() * panels_.width());
    scales_.resize(std::max(rows.size(), std::ssize(scales_)));
    for (Index i = 0; i < rows.size(); ++i) {
      narrowing_.narrow_rows({rows.begin + i, rows.begin + i + 1}, narrow_.data());
      scales_[i] = round(&chunk_[i * panels_.width()]);
    }
    scan_panels(*this, panels_, chunk_.data(), rows, candidates);
  }

  static HWY_INLINE Words add(Words sum, Words query, Words cell) { return dot_halves(sum, query, cell); }
  [[nodiscard]] HWY_INLINE Floats total(Words dot, Index v, Index row) const {
    const Floats along = hn::ConvertTo(kFloat, dot) * hn::LoadU(kFloat, query_steps_[v].data());
    const Floats squares = hn::LoadU(kFloat, query_squares_[v].data()) + hn::Set(kFloat, scales_[row].square);
    return hn::Max(hn::NegMulAdd(along, hn::Set(kFloat, 2 * scales_[row].step), squares), hn::Zero(kFloat));
  }

 private:
  static constexpr float kLength = 32000;
  // Between these lengths, no square leaves the range of float32.
  static constexpr float kShortest = 0x1p-50F;
  static constexpr float kLongest = 0x1p50F;

  struct Scale {
    float step;
    float square;  // of the rounded length
  };

  // Rounds `narrow_`. A word takes two columns that lie a vector apart, which needs no shuffle.
  HWY_NOINLINE Scale round(Cell* words) {
    const float* cells = narrow_.data();
    const Index width = panels_.width();
    Floats low_squares = hn::Zero(kFloat);
    Floats high_squares = low_squares;
    for (Index w = 0; w < width; w += kLanes) {
      const Floats low = hn::LoadU(kFloat, cells + 2 * w);
      const Floats high = hn::LoadU(kFloat, cells + 2 * w + kLanes);
      low_squares = hn::MulAdd(low, low, low_squares);
      high_squares = hn::MulAdd(high, high, high_squares);
    }
    const float length = std::sqrt(hn::GetLane(hn::SumOfLanes(kFloat, low_squares + high_squares)));
    if (length > kLongest) {
      task_.give_up();
      std::fill_n(words, width, 0);
      return {};
    }
    const float per_step = kLength / std::max(length, kShortest);
    const WordTag word;
    Words squares = hn::Zero(word);
    for (Index w = 0; w < width; w += kLanes) {
      const Words low = hn::NearestInt(hn::LoadU(kFloat, cells + 2 * w) * hn::Set(kFloat, per_step));
      const Words high =
          hn::NearestInt(hn::LoadU(kFloat, cells + 2 * w + kLanes) * hn::Set(kFloat, per_step));
      const Words both = (low & hn::Set(word, 0xffff)) | hn::ShiftLeft<16>(high);
      hn::StoreU(both, word, words + w);
      squares = dot_halves(squares, both, both);
    }
    const float step = 1 / per_step;
    return {step, static_cast<float>(hn::GetLane(hn::SumOfLanes(word, squares))) * step * step};
  }

  const ScanTask& task_;
  Index columns_;
  Narrowing narrowing_;
  Panels<Cell> panels_;
  std::vector<float> narrow_;  // one row, padded with zeros
  std::vector<PerLane> query_steps_;
  std::vector<PerLane> query_squares_;
  Buffer<Cell> chunk_;
  std::vector<Scale> scales_;  // of the chunk's rows
};

}  // namespace trivet::kernels::HWY_NAMESPACE::scan_lanes
HWY_AFTER_NAMESPACE();

#endif
