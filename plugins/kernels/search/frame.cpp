#include "plugins/kernels/search/frame.hpp"

#include <algorithm>

#include "plugins/kernels/search/byte_kernels.hpp"
#include "plugins/kernels/sketch.hpp"

namespace trivet::kernels {
namespace {

constexpr std::uint8_t kFrom127 = 0x7f;  // for a signed byte x, x ^ 0x7f read as unsigned is 127 - x

// A column adds at most 255 x levels + levels^2 / 2 <= 319 x levels to a score, which must stay below 2^31.
int levels_for(Index columns) {
  return static_cast<int>(std::min<Index>(128, (INT32_MAX - 8) / (319 * columns)));
}

template <class T>
void span_columns(const Points& points, const T* cells, std::span<const std::int32_t> rows,
                  std::vector<double>& lows, std::vector<double>& highs) {
  constexpr Index kRowsAhead = 16;
  const Index columns = points.columns();
  std::vector<T> low(cells + rows[0] * columns, cells + (rows[0] + 1) * columns);
  std::vector<T> high = low;
  for (Index i = 1; i < std::ssize(rows); ++i) {
    if (i + kRowsAhead < std::ssize(rows)) prefetch_row(points, rows[i + kRowsAhead]);
    const T* row = cells + rows[i] * columns;
    for (Index c = 0; c < columns; ++c) {
      low[c] = std::min(low[c], row[c]);
      high[c] = std::max(high[c], row[c]);
    }
  }
  lows.assign(low.begin(), low.end());
  highs.assign(high.begin(), high.end());
}

}  // namespace

// The grid passes through each column's least value, so that data which was once bytes rounds without error.
Frame::Frame(const Points& points, std::span<const std::int32_t> rows)
    : norm_(points.norm()),
      levels_(levels_for(points.columns())),
      centre_(WideRows::padded(points.columns())),
      share_(rounding_share(points.columns())),
      step_(kUnderflowGap) {
  std::vector<double> low;
  std::vector<double> high;
  points.visit([&](const auto* cells) { span_columns(points, cells, rows, low, high); });
  const double steps = std::max(2 * levels_ - 1, 1);
  for (Index c = 0; c < points.columns(); ++c) step_ = std::max(step_, (high[c] - low[c]) / steps);
  for (Index c = 0; c < points.columns(); ++c) {
    const double spare_steps = std::max(0.0, steps - (high[c] - low[c]) / step_);
    centre_[c] = low[c] + step_ * (levels_ - std::floor(spare_steps / 2));
  }
}

std::int32_t Frame::add_site(const double* row, std::int32_t* words) {
  const Rounding site = round_to_bytes(norm_, row, {centre_, step_, levels_, kFrom127}, words);
  error_ = std::max(error_, site.outside + site.error + share_ * site.length);
  radius_ = std::max(radius_, step_ * std::sqrt(site.squares));
  return static_cast<std::int32_t>(site.squares / 2);
}

RoundedQuery Frame::round_query(const double* row, std::int32_t* words) const {
  if (norm_ != Norm::kL2)
    return {round_to_bytes(norm_, row, {centre_, step_, levels_, kFrom127}, words), step_, 0};
  // Clipping a few steps off a column errs less than doubling the unit of all.
  constexpr double kClipped = 1.0625;
  const int levels = std::min(levels_, signed_byte_levels());
  const double excess = widest_offset(row, centre_) / (step_ * kClipped * std::max(levels, 1));
  const int shift = excess <= 1 ? 0 : std::ilogb(excess) + 1;
  const double unit = shift == 0 ? step_ : std::scalbn(step_, shift);
  return {round_to_bytes(norm_, row, {centre_, unit, levels, 0}, words), unit, std::min(shift, 31)};
}

// Let p' and q' be the rounded points, and e the query's error. A site within the gap has |q - p'| <= reach.
// With T = |P|^2 / 2^(shift + 1) - P . Q, the score is at most T + 127 sum(Q), and
//   2 step unit T = |q' - p'|^2 - |q' - centre|^2                          <= (reach + e)^2 - |q' - centre|^2
//                 = |q - p'|^2 - |q - centre|^2 + 2 (q - q') . (p' - centre) <= reach^2 + 2 e radius - |q -
//                 centre|^2.
// The first is tighter for a query among the sites, and the second for one far from them.
double Frame::euclidean_limit(const RoundedQuery& query, double reach, double query_error) const {
  const auto upper = [this](double plus, double minus) { return plus * (1 + share_) - minus * (1 - share_); };
  const Rounding& rounding = query.rounding;
  const double near =
      upper((reach + query_error) * (reach + query_error), query.unit * query.unit * rounding.squares);
  const double far = upper(reach * reach + 2 * query_error * radius_, rounding.length * rounding.length);
  return std::min(near, far) / (2 * step_ * query.unit) + 127 * rounding.sum;
}

// Every float64 quantity is widened by the rounding share, in the direction that lets more sites through.
std::int32_t Frame::score_limit(const RoundedQuery& query, double gap) const {
  const Rounding& rounding = query.rounding;
  const double reach = (gap + error_) * (1 + share_) + 2 * kUnderflowGap;
  const double query_error = rounding.error * (1 + share_) + share_ * rounding.length + kUnderflowGap;
  // The way from a query to a site passes the query's nearest point c in the grid's box, column by column. So
  // for Manhattan gaps |q - p'| = |q - c| + |c - p'|, and for Chebyshev gaps it is at least either.
  const double outside = rounding.outside * (1 - share_) - share_ * rounding.length;
  double limit = 0;
  if (norm_ == Norm::kL2) limit = euclidean_limit(query, reach, query_error);
  if (norm_ == Norm::kL1) limit = (reach - outside + query_error) / step_;
  if (norm_ == Norm::kMax) limit = outside > reach ? -kInfinity : (reach + query_error) / step_;
  // One more than the limit, and half of one for the last few roundings.
  return static_cast<std::int32_t>(std::min(std::max(limit + 1.5, double{INT32_MIN}), double{INT32_MAX}));
}

}  // namespace trivet::kernels
