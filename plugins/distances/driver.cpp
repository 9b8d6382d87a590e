#include "plugins/distances/driver.hpp"

namespace trivet::distances {
namespace {

using kernels::Metric;

constexpr Index kRowsPerTask = 16;

Layout layout_of(const Call& call) { return {call.input("points").rows, call.text("form") == "condensed"}; }

double* make_output(const Call& call, Layout layout) {
  return call.make_distances("distances", layout.rows, layout.condensed ? TRIVET_CONDENSED : TRIVET_SQUARE)
      .data();
}

void run_metric(const Call& call, const Kernels& kernels, Layout layout) {
  const kernels::PairDistances pairs(kernels::Points(call, "points"));
  double* out = make_output(call, layout);
  kernels.reduced_distances(call, pairs, layout, out);
  const Metric metric = pairs.metric();
  if (kernels.gives_distances || (metric != Metric::kCosine && metric != Metric::kHaversine)) return;
  call.device().for_ranges(layout.rows, kRowsPerTask, [&](Range rows, int /*worker*/) {
    call.check_stop();
    for (Index i = layout.start(rows.begin); i < layout.start(rows.end); ++i)
      out[i] = distance_from_reduced(metric, out[i]);
  });
}

void run_gower(const Call& call, const Kernels& kernels, Layout layout) {
  const GowerRows rows(call.table("points"));
  if (rows.cells.empty()) throw BadInput("there are no cells", {"points"});
  double* out = make_output(call, layout);
  kernels.gower(call, rows, layout, out);
  const auto is_nan = [](double x) { return std::isnan(x); };
  if (std::ranges::none_of(rows.cells, is_nan)) return;
  for (Index row = 0; row < layout.rows; ++row) {
    if (std::none_of(out + layout.start(row), out + layout.start(row + 1), is_nan)) continue;
    throw BadInput(
        "this row has values in none of the columns that some other row has, so their distance is undefined. "
        "Set missing = \"drop\" to skip rows with gaps.",
        {"points", row});
  }
}

}  // namespace

Declaration declare() {
  Parameter metric = kernels::metric_parameter();
  metric.choices.emplace_back("gower");
  metric.help += "; gower takes numbers, text and gaps together";
  return {.name = "distances",
          .help = "The distance between every two rows",
          .inputs = {{.name = "points", .help = "The rows", .table_when = "metric=gower"}},
          .parameters = {metric,
                         {.name = "form",
                          .help = "condensed is SciPy's vector, of half the size",
                          .type = TRIVET_TEXT,
                          .choices = {"square", "condensed"},
                          .fallback = "square"}},
          .outputs = {{.name = "distances", .help = "A row and a column for each row", .rows_of = "points"}}};
}

Estimate estimate(const Call& call, double cell_seconds, double term_seconds) {
  const Layout layout = layout_of(call);
  const Index columns = call.input("points").columns;
  const auto rows = static_cast<double>(layout.rows);
  const double cells = rows * rows / (layout.condensed ? 2 : 1);
  call.will_make("distances", layout.condensed ? TRIVET_CONDENSED : TRIVET_SQUARE, layout.rows, layout.rows);
  // The rows in float64, and 64 of them for each worker, or to fill the last tile.
  const bool gower = call.text("metric") == "gower";
  const Index copied = (layout.rows + (gower ? 64 * call.workers() : 64)) * (columns + 2);
  const Index points_bytes = gower ? 0 : kernels::PairShape(call).points_bytes;
  const double bytes =
      sizeof(double) * (cells + static_cast<double>(copied)) + static_cast<double>(points_bytes);
  return {.seconds = cells * (cell_seconds + term_seconds * static_cast<double>(columns)),
          .bytes = static_cast<Index>(std::min(bytes, 0x1p62))};
}

void run(const Call& call, const Kernels& kernels) {
  (call.text("metric") == "gower" ? run_gower : run_metric)(call, kernels, layout_of(call));
}

}  // namespace trivet::distances
