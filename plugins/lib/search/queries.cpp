#include "plugins/lib/search/queries.hpp"

#include <fmt/core.h>

namespace trivet::kernels {

std::optional<Points> read_queries(const Call& call) {
  if (!call.has("queries")) return std::nullopt;
  const trivet_value& points = call.input("points");
  trivet_value queries = call.input("queries");
  if (queries.columns != points.columns) {
    throw BadInput(
        fmt::format("the queries have {} columns, and the points have {}. Give both the same columns.",
                    queries.columns, points.columns),
        {"queries"});
  }
  if (queries.rows == 0) throw BadInput("there are no rows", {"queries"});
  if (queries.rows > kMostIndexedRows) {
    throw BadInput(
        fmt::format("there are {} rows, and a search takes at most {}", queries.rows, kMostIndexedRows),
        {"queries"});
  }
  // Columns matched by position mean what the points' do, also where names say which is the latitude.
  if (queries.column_names == nullptr) queries.column_names = points.column_names;
  return Points(Array(queries), metric_named(call.text("metric")), call.device(), "queries");
}

void check_neighbor_count(Index k, Index rows, bool leaves_own_row_out, const char* kind) {
  if (k < 1) throw BadInput(fmt::format("k is {}, and must be at least 1", k), {"k"});
  if (!leaves_own_row_out && k > rows) {
    throw BadInput(fmt::format("k is {}, but there are only {} {}. Lower k.", k, rows, kind), {"k"});
  }
  if (leaves_own_row_out && k >= rows) {
    throw BadInput(
        fmt::format("k is {}, but each of the {} {} has only {} others. Lower k.", k, rows, kind, rows - 1),
        {"k"});
  }
}

SearchShape search_shape(const Call& call, Index k) {
  const Array points = call.array("points");
  const Metric metric = metric_named(call.text("metric"));
  const Index queries = call.has("queries") ? call.array("queries").rows() : points.rows();
  return {.rows = points.rows(),
          .columns = metric == Metric::kHaversine ? 3 : points.columns(),
          .queries = queries_per_rank(call, queries),
          .k = std::clamp<Index>(k, 0, points.rows()),  // so that a wrong k is refused for what it is
          .norm = norm_of(metric)};
}

void to_distances(const Device& device, Metric metric, std::span<double> reduced) {
  if (metric != Metric::kCosine && metric != Metric::kHaversine) return;
  constexpr Index kCellsPerTask = 1 << 14;
  device.for_ranges(std::ssize(reduced), kCellsPerTask, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) reduced[i] = distance_from_reduced(metric, reduced[i]);
  });
}

}  // namespace trivet::kernels
