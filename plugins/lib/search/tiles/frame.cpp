#include "plugins/lib/search/tiles/frame.hpp"

#include <algorithm>

#include "plugins/lib/distance/row_reader.hpp"
#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels {
namespace {

constexpr int kByteLevels = 128;
constexpr int kHalfLevels = 32767;
// Scores must stay below 2^31. In bytes, a column adds at most 255 x 128 + 128^2 / 2 to a dot product, and
// 255 to a sum. In halves, rounding lengthens a vector by at most sqrt(columns) / 2, to L < 33500, and a
// score is at most L^2 / 2 + L^2 + sqrt(columns) L. Wider rows get no levels, so that all their pairs pass.
constexpr Index kMostRoundedColumns = Index{1} << 23;
static_assert(kMostByteDotColumns * (255 * 128 + 128 * 64) < INT32_MAX &&
              kMostRoundedColumns * 255 < INT32_MAX);

template <class T>
void span_columns(const Points& points, RowReader<T> read, std::span<const std::int32_t> rows,
                  std::vector<double>& lows, std::vector<double>& highs) {
  constexpr Index kRowsAhead = 16;
  const Index columns = points.columns();
  const T* first = read(rows[0]);
  std::vector<T> low(first, first + columns);
  std::vector<T> high = low;
  for (Index i = 1; i < std::ssize(rows); ++i) {
    if (i + kRowsAhead < std::ssize(rows)) prefetch_row(points, rows[i + kRowsAhead]);
    const T* row = read(rows[i]);
    for (Index c = 0; c < columns; ++c) {
      low[c] = std::min(low[c], row[c]);
      high[c] = std::max(high[c], row[c]);
    }
  }
  lows.assign(low.begin(), low.end());
  highs.assign(high.begin(), high.end());
}

}  // namespace

Frame::Frame(const Points& points, Scoring scoring, double* record)
    : scoring_(scoring),
      levels_(scoring_ == Scoring::kHalfDot ? kHalfLevels : kByteLevels),
      share_(rounding_share(points.columns())),
      record_(record),
      centre_(record + kCentre, record + record_size(points)) {
  if (points.columns() > kMostRoundedColumns) levels_ = 0;
}

void Frame::lay_over(const Points& points, std::span<const std::int32_t> rows) {
  std::fill_n(record_, record_size(points), 0);
  record_[kStep] = kUnderflowDistance;
  std::vector<double> low;
  std::vector<double> high;
  with_reader(points, [&](auto read) { span_columns(points, read, rows, low, high); });
  if (scoring_ == Scoring::kHalfDot) {
    fit_halves(points, rows, low, high);
  } else {
    fit_bytes(low, high);
  }
}

// The grid passes through each column's least value, so that data which was once bytes rounds without error.
void Frame::fit_bytes(std::span<const double> low, std::span<const double> high) {
  constexpr double kSteps = 2 * kByteLevels - 1;
  for (std::size_t c = 0; c < low.size(); ++c) record_[kStep] = std::max(step(), (high[c] - low[c]) / kSteps);
  for (std::size_t c = 0; c < low.size(); ++c) {
    const double spare_steps = std::max(0.0, kSteps - (high[c] - low[c]) / step());
    centre_[c] = low[c] + step() * (kByteLevels - std::floor(spare_steps / 2));
  }
}

void Frame::fit_halves(const Points& points, std::span<const std::int32_t> rows, std::span<const double> low,
                       std::span<const double> high) {
  constexpr double kSpare = 1.125;  // so that a query a little beyond the farthest site needs no shift
  for (std::size_t c = 0; c < low.size(); ++c) centre_[c] = (low[c] + high[c]) / 2;
  PaddedRows padded(1, points.columns());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    padded.load(points, rows.subspan(i, 1));
    record_[kStep] = std::max(step(), kSpare * least_step(scoring_, padded[0], centre_));
  }
}

std::int32_t Frame::add_site(const double* row, std::int32_t* words) {
  const Rounding site = round_to_grid(scoring_, row, {centre_, step(), levels_, bias()}, words);
  record_[kError] = std::max(record_[kError], site.outside + site.error + share_ * site.length);
  record_[kRadius] = std::max(record_[kRadius], step() * std::sqrt(site.squares));
  return static_cast<std::int32_t>(site.squares / 2);
}

RoundedQuery Frame::round_query(const double* row, std::int32_t* words) const {
  if (!is_euclidean())
    return {round_to_grid(scoring_, row, {centre_, step(), levels_, bias()}, words), step(), 0};
  const int levels = scoring_ == Scoring::kByteDot ? signed_byte_levels() : levels_;
  const double excess = least_step(scoring_, row, centre_) / step();
  const int shift = excess <= 1 ? 0 : std::ilogb(excess) + 1;
  const double unit = shift == 0 ? step() : std::scalbn(step(), shift);
  return {round_to_grid(scoring_, row, {centre_, unit, levels, 0}, words), unit, std::min(shift, 31)};
}

// Put the centre at 0. Let p' and q' be the rounded points, and e the query's error. A site within the
// distance has |q - p'| <= reach. With T = |P|^2 / 2^(shift + 1) - P . Q, the score is at most T + bias
// sum(Q), and
//   2 step unit T = |q' - p'|^2 - |q'|^2                 <= (reach + e)^2 - |q'|^2
//                 = |q - p'|^2 - |q|^2 + 2 (q - q') . p' <= reach^2 + 2 e radius - |q|^2.
// The first is tighter for a query among the sites, and the second for one far from them.
double Frame::euclidean_limit(const RoundedQuery& query, double reach, double query_error) const {
  const auto upper = [this](double plus, double minus) { return plus * (1 + share_) - minus * (1 - share_); };
  const Rounding& rounding = query.rounding;
  const double near =
      upper((reach + query_error) * (reach + query_error), query.unit * query.unit * rounding.squares);
  const double far =
      upper(reach * reach + 2 * query_error * record_[kRadius], rounding.length * rounding.length);
  return std::min(near, far) / (2 * step() * query.unit) + bias() * rounding.sum;
}

double Frame::error_of(const Rounding& query) const {
  return query.error * (1 + share_) + share_ * query.length + kUnderflowDistance;
}

// Every float64 quantity is widened by the rounding share, in the direction that lets more sites through.
std::int32_t Frame::score_limit(const RoundedQuery& query, double reduced) const {
  const Rounding& rounding = query.rounding;
  const double reach = (reduced + record_[kError]) * (1 + share_) + 2 * kUnderflowDistance;
  const double query_error = error_of(rounding);
  // The way from a query to a site passes the query's nearest point c in the grid's box, column by column. So
  // for Manhattan distances |q - p'| = |q - c| + |c - p'|, and for Chebyshev distances it is at least either.
  const double outside = rounding.outside * (1 - share_) - share_ * rounding.length;
  double limit = 0;
  if (is_euclidean()) limit = euclidean_limit(query, reach, query_error);
  if (scoring_ == Scoring::kByteSum) limit = (reach - outside + query_error) / step();
  if (scoring_ == Scoring::kByteMax) limit = outside > reach ? -kInfinity : (reach + query_error) / step();
  // One more than the limit, and half of one for the last few roundings.
  return static_cast<std::int32_t>(std::min(std::max(limit + 1.5, double{INT32_MIN}), double{INT32_MAX}));
}

// A site is within the distance if the rounded points are within `reach`: what is left of it after both
// errors. A Euclidean score is more than T + bias sum(Q) - 1, since only its first term is rounded, and that
// down. Every float64 quantity is narrowed by the rounding share.
std::int32_t Frame::sure_score(const RoundedQuery& query, double reduced) const {
  const Rounding& rounding = query.rounding;
  const double errors = record_[kError] + rounding.outside + error_of(rounding) + 2 * kUnderflowDistance;
  const double reach = reduced * (1 - share_) - errors * (1 + share_);
  if (reach <= 0) return INT32_MIN;
  double score = reach / step();
  if (is_euclidean()) {
    const double query_square = query.unit * query.unit * rounding.squares;
    score = (reach * reach * (1 - share_) - query_square * (1 + share_)) / (2 * step() * query.unit) +
            bias() * rounding.sum;
  }
  // One for that term, one for the conversion, and half of one for the last few roundings.
  return static_cast<std::int32_t>(std::min(std::max(double{INT32_MIN}, score - 2.5), double{INT32_MAX - 1}));
}

}  // namespace trivet::kernels
