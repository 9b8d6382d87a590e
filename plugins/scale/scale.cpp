// The step `scale`: maps each column by x -> (x - centre) / spread, as scikit-learn's scalers do, so that
// each counts in a distance. It also takes log(1 + x), or scales rows to length 1.
#include <fmt/core.h>

#include <array>
#include <bit>
#include <numeric>

#include "plugins/scale/logarithm.hpp"
#include "plugins/scale/statistics.hpp"
#include "trivet/plugin.hpp"

namespace trivet::scale {
namespace {

Declaration declare() {
  return {
      .name = "scale",
      .help = "Puts columns on one scale, so that each counts in a distance",
      .inputs = {{.name = "points", .help = "The rows that give the statistics"},
                 {.name = "queries",
                  .help = "Further rows, scaled by the statistics of the points",
                  .flags = TRIVET_OPTIONAL,
                  .columns_of = "points"}},
      .parameters =
          {{.name = "method",
            .help = "standard: mean 0, deviation 1; range: 0 to 1; robust: median 0, interquartile range 1; "
                    "log: of 1 + x; unit: rows to length 1",
            .type = TRIVET_TEXT,
            .choices = {"standard", "range", "robust", "log", "unit"},
            .fallback = "standard"}},
      .outputs = {{.name = "points", .help = "The scaled points", .rows_of = "points"},
                  {.name = "queries", .help = "The scaled queries", .rows_of = "queries"}}};
}

Estimate estimate(const Call& call) {
  constexpr double kSecondsPerCell = 2e-9;
  const Array points = call.array("points");
  call.will_make("points", TRIVET_MATRIX, points.rows(), points.columns());
  if (call.has("queries"))
    call.will_make("queries", TRIVET_MATRIX, call.array("queries").rows(), points.columns());
  const Index cells =
      (points.rows() + (call.has("queries") ? call.array("queries").rows() : 0)) * points.columns();
  // Each column has a few statistics, and two totals for each task. Quartiles need a copy of their column.
  constexpr Index kColumnBytes = 72;
  const Index tasks = points.rows() / rows_per_task(points) + 1;
  const Index copies =
      call.text("method") == "robust" ? std::min<Index>(call.workers(), points.columns()) : 0;
  return {.seconds = kSecondsPerCell * static_cast<double>(cells) / call.workers(),
          .bytes = (cells + points.rows() * copies) * Index{sizeof(double)} +
                   (kColumnBytes + 16 * tasks) * (points.columns() + 4)};
}

std::vector<ColumnScale> column_scales(const std::string& method, const Array& points, const Device& device) {
  if (method == "standard") return mean_and_deviation(points, device);
  if (method == "range") return least_and_range(points, device);
  if (method == "robust") return median_and_quartile_range(points, device);
  return std::vector<ColumnScale>(points.columns());
}

// Several sums, so that additions overlap.
double sum_of_squares(std::span<const double> values) {
  std::array<double, 8> sums{};
  const std::size_t whole = values.size() / sums.size() * sums.size();
  for (std::size_t first = 0; first < whole; first += sums.size()) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += values[first + i] * values[first + i];
  }
  for (const double x : values.subspan(whole)) sums[0] += x * x;
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

// A row of zeros stays as it is.
void make_unit(std::span<double> row) {
  // From here up, squares that vanished would not have counted.
  constexpr double kLeastSquares = 1e-270;
  double squares = sum_of_squares(row);
  if (!(squares >= kLeastSquares && squares < kInfinity)) {
    double largest = 0;
    for (const double x : row) largest = std::max(largest, std::abs(x));
    if (largest == 0) return;
    for (double& x : row) x /= largest;
    squares = sum_of_squares(row);
  }
  const double length = std::sqrt(squares);
  for (double& x : row) x /= length;
}

// A value that is not finite has every bit of its exponent set, so adding one there carries into the sign.
bool all_finite(std::span<const double> values) {
  std::uint64_t signs = 0;
  for (const double x : values) signs |= std::bit_cast<std::uint64_t>(std::abs(x)) + (std::uint64_t{1} << 52);
  return signs >> 63 == 0;
}

void scale_rows(const Array& rows, Range some, const std::string& method, const ColumnScale* scales,
                double* scaled) {
  const Index width = rows.columns();
  if (method != "log" && method != "unit") {
    for_cells(rows, some, [=](Index row, Index c, double x) {
      scaled[row * width + c] = (x - scales[c].centre) / scales[c].spread;
    });
    return;
  }
  for_cells(rows, some, [=](Index row, Index c, double x) { scaled[row * width + c] = x; });
  const std::span piece(scaled + some.begin * width, some.size() * width);
  if (method == "log") {
    take_log1p(piece);
    return;
  }
  for (Index i = 0; i < some.size(); ++i) make_unit(piece.subspan(i * width, width));
}

std::vector<std::string> column_names(const Array& array) {
  if (array.raw().column_names == nullptr) return {};
  return {array.raw().column_names, array.raw().column_names + array.columns()};
}

// Makes the output `name` from the input of that name.
void apply(const Call& call, const char* name, const std::string& method,
           const std::vector<ColumnScale>& scales) {
  const Array rows = call.array(name);
  const Index width = rows.columns();
  if (width != std::ssize(scales))
    throw BadInput(fmt::format("there are {} columns, and the points have {}", width, scales.size()), {name});
  const std::span<double> scaled = call.make_matrix<double>(name, rows.rows(), width, column_names(rows));
  // A task fills whole huge pages, so that workers do not wait for the same one; in parts that stay in cache.
  const Index part_rows = std::max<Index>(1, (1 << 12) / width);
  const Index task_rows = std::clamp<Index>(rows.rows() / 4 / call.workers(), 8 * part_rows, 128 * part_rows);
  std::atomic<bool> finite = true;
  call.device().for_ranges(rows.rows(), task_rows, [&](Range range, int /*worker*/) {
    call.check_stop();
    for (Index first = range.begin; first < range.end; first += part_rows) {
      const Range some{first, std::min(range.end, first + part_rows)};
      scale_rows(rows, some, method, scales.data(), scaled.data());
      if (!all_finite(scaled.subspan(first * width, some.size() * width))) finite = false;
    }
  });
  if (finite) return;
  const Index bad =
      std::ranges::find_if_not(scaled, [](double x) { return std::isfinite(x); }) - scaled.begin();
  throw BadInput(
      fmt::format("{} cannot be scaled: {}", rows(bad / width, bad % width),
                  method == "log" ? "log takes values above -1" : "the result is not a finite number"),
      {name, bad / width, bad % width});
}

void run(const Call& call) {
  const Array points = call.array("points");
  if (points.rows() == 0 || points.columns() == 0) throw BadInput("there are no numbers", {"points"});
  const std::string method = call.text("method");
  const std::vector<ColumnScale> scales = column_scales(method, points, call.device());
  apply(call, "points", method, scales);
  if (call.has("queries")) apply(call, "queries", method, scales);
}

}  // namespace
}  // namespace trivet::scale

TRIVET_ALGORITHM(.declare = trivet::scale::declare, .estimate = trivet::scale::estimate,
                 .run = trivet::scale::run)
