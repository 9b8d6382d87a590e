#include <array>
#include <numeric>

#include "plugins/distances/cpu/gower_tile.hpp"
#include "plugins/distances/driver.hpp"
#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/lib/distance/lines.hpp"

namespace trivet::distances {
namespace {

using kernels::kTileLanes;

// Calls block(rows, columns, values) for the tiles from the diagonal on, and stores values[64 row + column]
// on both sides of it.
template <class Block>
void fill(const Call& call, Layout layout, double* out, const Block& block) {
  const auto n = static_cast<double>(layout.rows);
  kernels::touch_pages(call, std::span(out, layout.start(layout.rows)));
  call.device().for_ranges(layout.rows, kTileLanes, [&](Range rows, int /*worker*/) {
    const auto first = static_cast<double>(rows.begin);
    call.progress("distances", first * (2 * n - first), n * n);
    alignas(64) std::array<double, kTileLanes * kTileLanes> values{};
    std::array<const double*, kTileLanes> lines{};
    for (Index i = 0; i < kTileLanes; ++i) lines[i] = &values[i * kTileLanes];
    for (Index left = rows.begin; left < layout.rows; left += kTileLanes) {
      const Range columns{left, std::min(left + kTileLanes, layout.rows)};
      block(rows, columns, values.data());
      for (Index a = rows.begin; a < rows.end; ++a) {
        const Index b = std::max(left, layout.first_column(a));
        std::copy_n(lines[a - rows.begin] + (b - left), columns.end - b, out + layout.cell(a, b));
      }
      if (layout.condensed || left == rows.begin) continue;
      kernels::line_loops<double>().transpose(lines, columns.size(), out + layout.cell(left, rows.begin),
                                              layout.rows);
    }
  });
}

void distances(const Call& call, const kernels::PairDistances& pairs, Layout layout, double* out) {
  std::vector<std::int32_t> items(layout.rows);
  std::iota(items.begin(), items.end(), 0);
  const kernels::ExactTiles tiles(pairs, items, call.device());
  fill(call, layout, out, [&](Range rows, Range columns, double* values) {
    tiles.distances(columns.begin / kTileLanes, std::span(items).subspan(rows.begin, rows.size()), values);
  });
}

void gower_distances(const Call& call, const GowerRows& table, Layout layout, double* out) {
  fill(call, layout, out,
       [&](Range rows, Range columns, double* values) { gower_tile(table, rows, columns, values); });
}

Estimate cpu_estimate(const Call& call) {
  const std::string metric = call.text("metric");
  const double term_seconds = metric == "gower" ? 3e-11 : 1.5e-11;
  return estimate(call, (metric == "haversine" ? 8e-9 : 1.2e-9) / call.workers(),
                  term_seconds / call.workers());
}

void run_on_cpu(const Call& call) {
  run(call, {.reduced_distances = distances, .gower = gower_distances, .gives_distances = true});
}

}  // namespace
}  // namespace trivet::distances

TRIVET_ALGORITHM(.declare = trivet::distances::declare, .estimate = trivet::distances::cpu_estimate,
                 .run = trivet::distances::run_on_cpu)
