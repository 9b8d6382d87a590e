#include <array>
#include <numeric>

#include "plugins/distances/driver.hpp"
#include "plugins/kernels/tiles/exact_tiles.hpp"

namespace trivet::distances {
namespace {

using kernels::kTileLanes;

// Calls block(rows, columns, values) for the tiles from the diagonal on, and stores values[64 row + column]
// on both sides of it.
template <class Block>
void fill(const Call& call, Layout layout, double* out, const Block& block) {
  const auto n = static_cast<double>(layout.rows);
  call.device().for_ranges(layout.rows, kTileLanes, [&](Range rows, int /*worker*/) {
    const auto first = static_cast<double>(rows.begin);
    call.progress("distances", first * (2 * n - first), n * n);
    std::array<double, kTileLanes * kTileLanes> values{};
    for (Index left = rows.begin; left < layout.rows; left += kTileLanes) {
      const Range columns{left, std::min(left + kTileLanes, layout.rows)};
      const auto value = [&](Index a, Index b) { return values[(a - rows.begin) * kTileLanes + b - left]; };
      block(rows, columns, values.data());
      for (Index a = rows.begin; a < rows.end; ++a) {
        for (Index b = std::max(left, layout.first_column(a)); b < columns.end; ++b)
          out[layout.cell(a, b)] = value(a, b);
      }
      if (layout.condensed) continue;
      for (Index b = left; b < columns.end; ++b) {
        for (Index a = rows.begin; a < rows.end; ++a) out[layout.cell(b, a)] = value(a, b);
      }
    }
  });
}

void gaps(const Call& call, const kernels::Pairs& pairs, Layout layout, double* out) {
  std::vector<std::int32_t> items(layout.rows);
  std::iota(items.begin(), items.end(), 0);
  const kernels::ExactTiles tiles(pairs, items, call.device());
  fill(call, layout, out, [&](Range rows, Range columns, double* values) {
    tiles.gaps(columns.begin / kTileLanes, std::span(items).subspan(rows.begin, rows.size()), values);
  });
}

void gower_distances(const Call& call, const GowerRows& table, Layout layout, double* out) {
  const auto row = [&](Index i) { return &table.cells[i * table.columns]; };
  fill(call, layout, out, [&](Range rows, Range columns, double* values) {
    for (Index a = 0; a < rows.size(); ++a) {
      for (Index b = 0; b < columns.size(); ++b)
        values[a * kTileLanes + b] = gower(row(rows.begin + a), row(columns.begin + b), table.columns);
    }
  });
}

Estimate cpu_estimate(const Call& call) {
  const double term_seconds = call.text("metric") == "gower" ? 4e-10 : 2e-11;
  return estimate(call, 2e-9 / call.workers(), term_seconds / call.workers());
}

void run_on_cpu(const Call& call) { run(call, {gaps, gower_distances}); }

}  // namespace
}  // namespace trivet::distances

TRIVET_ALGORITHM(.declare = trivet::distances::declare, .estimate = trivet::distances::cpu_estimate,
                 .run = trivet::distances::run_on_cpu)
