#include "core/report/projection.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.hpp"

namespace trivet::report {
namespace {

using Vector = std::vector<double>;

// Axes that have not settled by then have nearly equal variance, and either makes as good a picture.
constexpr int kPowerSteps = 40;

double dot(const Vector& a, const Vector& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

void add_multiple(Vector& to, double factor, const Vector& from) {
  for (std::size_t i = 0; i < to.size(); ++i) to[i] += factor * from[i];
}

// Gives the largest deviation.
double centre(Vector& column) {
  double sum = 0;
  double count = 0;
  for (const double x : column) {
    sum += std::isnan(x) ? 0 : x;
    count += std::isnan(x) ? 0 : 1;
  }
  double largest = 0;
  for (double& x : column) {
    x = std::isnan(x) ? 0 : x - sum / count;
    largest = std::max(largest, std::abs(x));
  }
  return largest;
}

// The rows' coordinates on the leading axis, by the power method. That axis is then taken out of the columns.
Vector take_leading_axis(std::vector<Vector>& columns) {
  Vector scores =
      *std::ranges::max_element(columns, {}, [](const Vector& column) { return dot(column, column); });
  Vector axis(columns.size());
  for (int step = 0; step < kPowerSteps; ++step) {
    for (std::size_t c = 0; c < columns.size(); ++c) axis[c] = dot(columns[c], scores);
    const double length = std::sqrt(dot(axis, axis));
    if (length == 0) break;
    std::ranges::fill(scores, 0);
    for (std::size_t c = 0; c < columns.size(); ++c) add_multiple(scores, axis[c] /= length, columns[c]);
  }
  for (std::size_t c = 0; c < columns.size(); ++c) add_multiple(columns[c], -axis[c], scores);
  return scores;
}

std::string column_title(const core::Value& points, Index column) {
  if (points.kind == TRIVET_TABLE) return points.table[column].name;
  return points.column_names.empty() ? fmt::format("column {}", column) : points.column_names[column];
}

// As for the metric: latitude comes first, unless the names say otherwise.
bool has_latitude_first(const std::array<std::string, 2>& names) {
  const auto says = [&](int column, const char* part) {
    return files::lowercase(names.at(column)).find(part) != std::string::npos;
  };
  const auto is = [&](int column, const char* name) { return files::lowercase(names.at(column)) == name; };
  const auto east = [&](int column) { return says(column, "lon") || says(column, "lng") || is(column, "x"); };
  const auto north = [&](int column) { return (says(column, "lat") || is(column, "y")) && !east(column); };
  return !(east(0) && !east(1)) && !(north(1) && !north(0));
}

}  // namespace

Projection project(const core::Value& points, const std::vector<Index>& rows) {
  const bool mixed = points.kind == TRIVET_TABLE;
  std::vector<Vector> columns;
  std::vector<Index> numbers;
  for (Index c = 0; c < points.columns; ++c) {
    if (mixed && points.table[c].is_text()) continue;
    numbers.push_back(c);
    std::ranges::transform(rows, std::back_inserter(columns.emplace_back()),
                           [&](Index row) { return points(row, c); });
  }
  if (columns.empty()) return {};
  if (columns.size() == 1)
    return {{column_title(points, numbers[0]), "row"}, {columns[0], Vector(rows.begin(), rows.end())}};
  if (columns.size() == 2)
    return {{column_title(points, numbers[0]), column_title(points, numbers[1])}, {columns[0], columns[1]}};

  Vector spreads(columns.size());
  std::ranges::transform(columns, spreads.begin(), centre);
  const double unit = mixed ? 1 : std::ranges::max(spreads);  // keeps the squares in range
  double variance = 0;
  for (std::size_t c = 0; c < columns.size(); ++c) {
    for (double& x : columns[c]) x = x == 0 ? 0 : x / (mixed ? spreads[c] : unit);
    variance += dot(columns[c], columns[c]);
  }
  Projection projection;
  for (int axis = 0; axis < 2; ++axis) {
    Vector& scores = projection.coordinates.at(axis) = take_leading_axis(columns);
    projection.titles.at(axis) = fmt::format("principal axis {} ({:.0f}% of the variance)", axis + 1,
                                             variance > 0 ? 100 * dot(scores, scores) / variance : 0);
    for (double& x : scores) x *= unit;
  }
  return projection;
}

Projection map_of(const core::Value& points, const std::vector<Index>& rows) {
  Projection map = project(points, rows);
  if (has_latitude_first(map.titles)) std::swap(map.coordinates[0], map.coordinates[1]);
  map.titles = {"longitude", "latitude"};
  return map;
}

}  // namespace trivet::report
