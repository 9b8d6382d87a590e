#include "plugins/lib/search/queries.hpp"

#include <fmt/core.h>

namespace trivet::kernels {
namespace {

void check_query_shape(const Call& call) {
  const Index columns = call.input("points").columns;
  const trivet_value& queries = call.input("queries");
  if (queries.columns != columns) {
    throw BadInput(
        fmt::format("the queries have {} columns, and the points have {}. Give both the same columns.",
                    queries.columns, columns),
        {"queries"});
  }
  check_row_count(queries.rows, "queries");
}

}  // namespace

Points read_points(const Call& call) {
  check_row_count(call.input("points").rows, "points");
  return {call, "points", UnitRows::kOnRead};
}

std::optional<Points> read_queries(const Call& call) {
  if (!call.has("queries")) return std::nullopt;
  check_query_shape(call);
  trivet_value queries = call.input("queries");
  // Columns matched by position mean what the points' do, also where names say which is the latitude.
  if (queries.column_names == nullptr) queries.column_names = call.input("points").column_names;
  return Points(Array(queries), metric_named(call.text("metric")), call.device(), "queries",
                UnitRows::kOnRead);
}

void check_row_count(Index rows, const char* name) {
  if (rows == 0) throw BadInput("there are no rows", {name});
  if (rows > kMostIndexedRows)
    throw BadInput(fmt::format("there are {} rows, and a search takes at most {}", rows, kMostIndexedRows),
                   {name});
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

Parameter radius_parameter(std::string help) {
  return {.name = "radius", .help = std::move(help), .type = TRIVET_REAL, .least = 0};
}

double read_radius(const Call& call) {
  const double radius = call.real("radius");
  if (radius >= 0 && radius < kInfinity) return radius + 0.0;  // -0 becomes 0
  throw BadInput(fmt::format("the radius is {}, and must be finite and not negative", radius), {"radius"});
}

SearchShape search_shape(const Call& call, Index k) {
  const Array points = call.array("points");
  const Metric metric = metric_named(call.text("metric"));
  check_row_count(points.rows(), "points");
  if (call.has("queries")) check_query_shape(call);
  return {.rows = points.rows(),
          .columns = metric == Metric::kHaversine ? 3 : points.columns(),
          .queries = queries_per_rank(call, call.has("queries") ? call.input("queries").rows : points.rows()),
          .k = k,
          .norm = norm_of(metric)};
}

Estimate search_cost(const Call& call, const SearchEngine& engine, const SearchShape& shape) {
  Estimate cost = engine.estimate(call, shape);
  const Metric metric = metric_named(call.text("metric"));
  for (const char* name : {"points", "queries"}) {
    if (call.has(name)) cost.bytes += Points::bytes(call.array(name), metric, UnitRows::kOnRead);
  }
  return cost;
}

}  // namespace trivet::kernels
