#include "core/report/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>

#include "core/report/projection.hpp"

namespace trivet::report {
namespace {

using core::Binding;
using core::Data;
using core::StepResult;
using core::Value;
using Json = nlohmann::json;
using Indices = std::vector<Index>;

// What a reader can take in, and what keeps the page small.
constexpr Index kMostDots = 4000;
constexpr Index kMostSampledCells = 2'000'000;
constexpr Index kMostCurvePoints = 400;
constexpr Index kMostItems = 30;  // bars, merges, and rows of a table
constexpr Index kMostColumns = 14;
constexpr std::size_t kLongestText = 80;

// Up to `most` positions, evenly spread, with the first and the last.
Indices spread(Index count, Index most) {
  Indices positions(std::min(count, most));
  for (Index i = 1; i < std::ssize(positions); ++i)
    positions[i] = i * (count - 1) / (std::ssize(positions) - 1);
  return positions;
}

// The positions of the largest sizes, ascending.
Indices largest(const Indices& sizes) {
  Indices order(sizes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](Index i) { return sizes[i]; });
  order.resize(std::min(std::ssize(order), kMostItems));
  std::ranges::sort(order);
  return order;
}

std::string caption(Index shown, Index all, const char* which) {
  return shown < all ? fmt::format("{} {} of {}", shown, which, all) : "";
}

std::string short_text(const std::string& text) {
  return text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text;
}

std::string label(const core::TableColumn& column, Index row) {
  if (!column.is_text()) return fmt::format("{}", column[row]);
  return column[row] < 0 ? "NA" : short_text(column.dictionary->at(static_cast<Index>(column[row])));
}

// The points, or the table, that hold these rows: the step's own, else those of the nearest step before it.
const Binding* points_behind(const core::Rows& rows, std::span<const StepResult> steps) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    for (const Binding& input : step->inputs) {
      const trivet_form form = std::ranges::find(step->declaration->inputs, input.name, &Input::name)->form;
      const bool has_points = form == TRIVET_FORM_POINTS || form == TRIVET_FORM_TABLE;
      if (has_points && input.rows.origin == rows.origin && input.rows.size() >= rows.size()) return &input;
    }
  }
  return nullptr;
}

Json scatter(const Data& labels, const Binding& points, const Indices& centers) {
  const Index dots =
      std::clamp<Index>(kMostSampledCells / std::max<Index>(points.value.columns, 1), 100, kMostDots);
  Indices shown = spread(labels.rows.size(), dots);
  const Index sampled = std::ssize(shown);
  const core::RowList label_at = labels.rows.positions();
  for (const Index row : centers) shown.push_back(label_at ? (*label_at)[row] : row);
  const core::RowList point_at = points.rows.positions();
  Indices positions;
  Json figure{{"kind", "scatter"},
              {"title", fmt::format("{} on {}", labels.name, points.data.name)},
              {"caption", caption(sampled, labels.rows.size(), "evenly spaced rows")},
              {"sampled", sampled}};
  for (const Index i : shown) {
    const Index position = i < 0 ? -1 : point_at ? (*point_at)[labels.rows[i]] : labels.rows[i];
    if (position < 0) return {};
    positions.push_back(position);
    const Value& value = labels.value();
    figure["row"].push_back(labels.rows[i]);
    figure["label"].push_back(value.kind == TRIVET_TABLE ? label(value.table[0], i)
                                                         : fmt::format("{}", value(i)));
  }
  const Projection plane = project(points.value, positions);
  if (plane.coordinates[0].empty()) return {};
  figure["axes"] = plane.titles;
  figure["x"] = plane.coordinates[0];
  figure["y"] = plane.coordinates[1];
  return figure;
}

Json sizes(const Data& labels) {
  const Indices all = core::cluster_sizes(labels.value());
  const Indices shown = largest(all);
  Json figure{{"kind", "bars"},
              {"title", "Cluster sizes"},
              {"caption", caption(std::ssize(shown), std::ssize(all), "largest")},
              {"axes", {"cluster", "rows"}},
              {"bars", Json::array()}};
  for (const Index cluster : shown)
    figure["bars"].push_back({{"name", std::to_string(cluster)}, {"value", all[cluster]}});
  return figure;
}

Json center_rows(const Data& output) {
  const core::Centers& centers = *output.centers;
  const files::Table* table =
      output.refers_to.origin->records ? output.refers_to.origin->table.get() : nullptr;
  const Index columns = table != nullptr ? std::min(std::ssize(table->columns), kMostColumns) : 0;
  const Indices shown = largest(centers.sizes.empty() ? Indices(centers.rows.size()) : centers.sizes);
  Json figure{{"kind", "table"},
              {"title", output.name},
              {"header", {"cluster", "size", "row"}},
              {"rows", Json::array()},
              {"caption", caption(std::ssize(shown), std::ssize(centers.rows), "largest")}};
  for (Index c = 0; c < columns; ++c) figure["header"].push_back(short_text(table->column_name(c)));
  for (const Index cluster : shown) {
    Json row{cluster, centers.sizes.empty() ? Json("") : Json(centers.sizes[cluster]), centers.rows[cluster]};
    for (Index c = 0; c < columns; ++c) row.push_back(short_text(table->cell_text(centers.rows[cluster], c)));
    figure["rows"].push_back(std::move(row));
  }
  return figure;
}

// The last merges that were made. Joins at an infinite height stand for clusters that were left apart.
Json dendrogram(const Data& output) {
  const Value& tree = output.value();
  const Index leaves = tree.rows + 1;
  Index made = tree.rows;
  while (made > 0 && std::isinf(tree(made - 1, 2))) --made;
  if (made == 0) return {};
  const Index first = std::max<Index>(0, made - kMostItems);
  Json figure{{"kind", "dendrogram"},
              {"title", output.name},
              {"caption", caption(made - first, made, "last merges")}};
  const auto child = [&](Index merge, Index side) {
    const auto node = static_cast<Index>(tree(merge, side));
    return Json{{"id", node}, {"size", node < leaves ? 1 : tree(std::min(node - leaves, merge), 3)}};
  };
  for (Index merge = first; merge < made; ++merge) {
    figure["merges"].push_back({{"id", leaves + merge},
                                {"height", tree(merge, 2)},
                                {"children", Json::array({child(merge, 0), child(merge, 1)})}});
  }
  return figure;
}

Json curves(const Data& output) {
  const Value& table = output.value();
  const Indices rows = spread(table.rows, kMostCurvePoints);
  Json figure{{"kind", "curves"},
              {"title", output.name},
              {"caption", caption(std::ssize(rows), table.rows, "evenly spaced rows")}};
  for (Index c = 0; c < std::min(table.columns, kMostColumns); ++c) {
    Json column{{"name", short_text(table.table[c].name)}, {"values", Json::array()}};
    for (const Index row : rows) column["values"].push_back(table(row, c));
    figure["columns"].push_back(std::move(column));
  }
  return figure;
}

Json spectrum(const Data& output) {
  const Indices rows = spread(output.value().rows, kMostCurvePoints);
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(), [&](Index row) { return output.value()(row); });
  return {{"kind", "spectrum"}, {"title", output.name}, {"index", rows}, {"values", values}};
}

Json confusion(const Data& output) {
  const Value& table = output.value();
  Indices row_sums(table.rows);
  Indices column_sums(table.columns - 1);
  for (Index c = 1; c < table.columns; ++c) {
    for (Index row = 0; row < table.rows; ++row) {
      row_sums[row] += static_cast<Index>(table(row, c));
      column_sums[c - 1] += static_cast<Index>(table(row, c));
    }
  }
  const Indices rows = largest(row_sums);
  const Indices columns = largest(column_sums);
  Json figure{{"kind", "confusion"},
              {"title", output.name},
              {"cells", Json::array()},
              {"caption", caption(std::ssize(rows) * std::ssize(columns), table.rows * (table.columns - 1),
                                  "cells, of the largest classes,")}};
  for (const Index row : rows) {
    for (const Index c : columns) {
      figure["cells"].push_back({{"truth", label(table.table[0], row)},
                                 {"predicted", short_text(table.table[c + 1].name)},
                                 {"count", table(row, c + 1)}});
    }
  }
  return figure;
}

Indices drawn_centers(const StepResult& step, const Data& labels) {
  for (const auto& [name, output] : step.outputs) {
    const bool few = output.centers && std::ssize(output.centers->rows) <= kMostItems;
    if (few && output.refers_to.origin == labels.rows.origin) return output.centers->rows;
  }
  return {};
}

// Labels are drawn on the points that the step had. If those were made from others of another width, as an
// embedding is, they are drawn on the first ones too.
void add_scatters(Json& figures, const Data& labels, std::span<const StepResult> steps) {
  const Binding* own = points_behind(labels.rows, steps);
  if (own == nullptr || labels.rows.size() == 0) return;
  const Indices centers = drawn_centers(steps.back(), labels);
  const Binding* first = nullptr;
  for (std::size_t count = 1; first == nullptr; ++count)
    first = points_behind(labels.rows, steps.first(count));
  if (first->value.columns != own->value.columns || first->value.column_names != own->value.column_names)
    figures.push_back(scatter(labels, *first, centers));
  figures.push_back(scatter(labels, *own, centers));
}

// The figures of the last of `steps`. One that cannot be drawn is null.
Json figures_of(std::span<const StepResult> steps) {
  Json figures = Json::array();
  for (const Output& declared : steps.back().declaration->outputs) {
    const auto made = steps.back().outputs.find(declared.name);
    if (made == steps.back().outputs.end() || made->second.value().rows == 0) continue;
    const Data& output = made->second;
    const trivet_role role = declared.role;
    if (role == TRIVET_ROLE_CLUSTERS && core::cluster_sizes(output.value()).size() < 2) continue;
    if (role == TRIVET_ROLE_CLUSTERS || role == TRIVET_ROLE_CLASSES) add_scatters(figures, output, steps);
    if (role == TRIVET_ROLE_CLUSTERS) figures.push_back(sizes(output));
    if (role == TRIVET_ROLE_CENTERS) figures.push_back(center_rows(output));
    if (role == TRIVET_ROLE_TREE) figures.push_back(dendrogram(output));
    if (role == TRIVET_ROLE_CURVE) figures.push_back(curves(output));
    if (role == TRIVET_ROLE_SPECTRUM) figures.push_back(spectrum(output));
    if (role == TRIVET_ROLE_CONFUSION) figures.push_back(confusion(output));
  }
  return figures;
}

}  // namespace

std::string figures_as_json(const core::RunResult& result) {
  Json steps = Json::array();
  for (std::size_t count = 1; count <= result.steps.size(); ++count)
    steps.push_back(figures_of(std::span(result.steps).first(count)));
  return steps.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace trivet::report
