#include "core/report/plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/output/record.hpp"
#include "core/output/summary.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/report/condensed_tree.hpp"
#include "core/report/projection.hpp"

namespace trivet::report {
namespace {

using core::Binding;
using core::Data;
using core::Json;
using core::StepResult;
using core::Value;
using Indices = std::vector<Index>;

// What a reader can take in, and what keeps the page small.
constexpr Index kMostDots = 4000;
constexpr Index kMostSampledCells = 2'000'000;
constexpr Index kMostCurvePoints = 400;
constexpr Index kMostItems = 30;    // bars, merges, and rows of a table
constexpr Index kMostValues = 200;  // in a spectrum's table, which scrolls
constexpr Index kMostColumns = 14;
constexpr std::size_t kLongestText = 80;
constexpr int kDigits = 7;  // as in assets/plots.js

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
  const auto end = order.begin() + std::min(std::ssize(order), kMostItems);
  std::ranges::partial_sort(order, end, {}, [&](Index i) { return std::pair(-sizes[i], i); });
  order.erase(end, order.end());
  std::ranges::sort(order);
  return order;
}

std::string caption(Index shown, Index all, const char* which) {
  return shown < all ? fmt::format("{} {} of {}", shown, which, all) : "";
}

// A whole number keeps all its digits, since it may be an id.
std::string short_number(double number) {
  return number == std::floor(number) ? fmt::format("{}", number) : fmt::format("{:.{}g}", number, kDigits);
}

// As it was typed, but for the last digits of a long fraction.
std::string cell(const files::Table& table, Index row, Index column) {
  const std::string text = table.cell_text(row, column);
  const double number = table.cells(row, column);
  const bool fraction =
      table.columns[column].kind == files::ColumnKind::kNumbers && number > std::floor(number);
  return fraction && text.size() > kDigits + 2 ? short_number(number) : short_text(text);
}

std::string label(const core::TableColumn& column, Index row) {
  if (!column.is_text()) return std::isnan(column[row]) ? "NA" : short_number(column[row]);
  return column[row] < 0 ? "NA" : short_text(column.dictionary->at(static_cast<Index>(column[row])));
}

struct Points {
  const Binding* input = nullptr;
  bool on_globe = false;
};

// The points, or the table, that hold these rows: the step's own, else those of the nearest step before it.
Points points_behind(const core::Rows& rows, std::span<const StepResult> steps) {
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    for (const Binding& input : step->inputs) {
      if (!core::has_points(input, *step) || input.rows.origin != rows.origin ||
          input.rows.size() < rows.size())
        continue;
      const auto metric = step->parameters.find("metric");
      return {&input, input.value.columns == 2 && metric != step->parameters.end() &&
                          metric->second.front() == Scalar(std::string("haversine"))};
    }
  }
  return {};
}

struct Dots {
  Indices positions;
  const char* which;
};

// Hot spots may be a small share of the rows, so noise gets no more than half of the dots that they could
// use.
Dots dots_of(const Value& labels, Index most) {
  std::array<Indices, 2> kinds;  // the rows in clusters, and the noise
  for (Index row = 0; labels.role == TRIVET_ROLE_CLUSTERS_OR_NOISE && row < labels.rows; ++row)
    kinds.at(labels.cells<Index>()[row] < 0 ? 1 : 0).push_back(row);
  if (kinds[1].size() <= kinds[0].size() || kinds[0].empty())
    return {spread(labels.rows, most), "evenly spaced rows"};
  Dots dots{.which = "rows, with the noise thinned most,"};
  for (const Index i : spread(std::ssize(kinds[0]), most / 2)) dots.positions.push_back(kinds[0][i]);
  for (const Index i : spread(std::ssize(kinds[1]), most - std::ssize(dots.positions)))
    dots.positions.push_back(kinds[1][i]);
  return dots;
}

Json scatter(const Data& labels, const Points& behind, const Indices& centers) {
  const Binding& points = *behind.input;
  const Index dots =
      std::clamp<Index>(kMostSampledCells / std::max<Index>(points.value.columns, 1), 100, kMostDots);
  auto [shown, which] = dots_of(labels.value(), dots);
  const Index sampled = std::ssize(shown);
  const core::RowList label_at = labels.rows.positions();
  for (const Index row : centers) shown.push_back(label_at ? (*label_at)[row] : row);
  const core::RowList point_at = points.rows.positions();
  Indices positions;
  Json plot{{"kind", "scatter"},
            {"title", fmt::format("{} on {}", labels.name, points.data.name)},
            {"caption", caption(sampled, labels.rows.size(), which)},
            {"sampled", sampled},
            {"map", behind.on_globe},
            {"unlabelled", labels.value().role == TRIVET_ROLE_CLUSTERS_OR_NOISE ? "noise" : "none"}};
  for (const Index i : shown) {
    const Index position = i < 0 ? -1 : point_at ? (*point_at)[labels.rows[i]] : labels.rows[i];
    if (position < 0) return {};
    positions.push_back(position);
    const Value& value = labels.value();
    plot["row"].push_back(labels.rows[i]);
    plot["label"].push_back(value.kind == TRIVET_TABLE ? label(value.table[0], i)
                            : value(i) < 0             ? "NA"
                                                       : short_number(value(i)));
  }
  const Projection plane = (behind.on_globe ? map_of : project)(points.value, positions);
  if (plane.coordinates[0].empty()) return {};
  plot["axes"] = Json::array({plane.titles[0], plane.titles[1]});
  plot["x"] = plane.coordinates[0];
  plot["y"] = plane.coordinates[1];
  return plot;
}

Json sizes(const Data& labels) {
  const Indices all = core::cluster_sizes(labels.value());
  if (all.empty()) return {};
  const Indices shown = largest(all);
  Json plot{{"kind", "bars"},
            {"title", "Cluster sizes"},
            {"caption", caption(std::ssize(shown), std::ssize(all), "largest")},
            {"axes", Json::array({"cluster", "rows"})},
            {"bars", Json::array()}};
  for (const Index cluster : shown)
    plot["bars"].push_back({{"name", std::to_string(cluster)}, {"value", all[cluster]}});
  return plot;
}

Json center_rows(const Data& output, const Disclosure& disclosure) {
  const core::Centers& centers = *output.centers;
  const core::Origin& origin = *output.refers_to.front().origin;
  const files::Table* table = origin.table.get();
  Indices columns = origin.records ? disclosure.shown_columns(*table) : Indices();
  columns.resize(std::min(std::ssize(columns), kMostColumns));
  const Indices shown = largest(centers.sizes.empty() ? Indices(centers.rows.size()) : centers.sizes);
  Json plot{{"kind", "table"},
            {"title", output.name},
            {"header", Json::array({"cluster", "size", "row"})},
            {"rows", Json::array()},
            {"caption", caption(std::ssize(shown), std::ssize(centers.rows), "largest")}};
  for (const Index c : columns) plot["header"].push_back(short_text(table->column_name(c)));
  for (const Index cluster : shown) {
    Json row = Json::array(
        {cluster, centers.sizes.empty() ? Json("") : Json(centers.sizes[cluster]), centers.rows[cluster]});
    for (const Index c : columns) row.push_back(cell(*table, centers.rows[cluster], c));
    plot["rows"].push_back(std::move(row));
  }
  return plot;
}

// The rows under one side of a merge.
double branch_size(const Value& tree, Index merge, Index side) {
  const Index child = static_cast<Index>(tree(merge, side)) - (tree.rows + 1);
  return child < 0 ? 1 : tree(std::clamp<Index>(child, 0, merge), 3);
}

// Of the first `made` merges, those whose smaller branch is largest, ascending. If two of them lie in one
// cluster, so does the merge that joins their branches, since its smaller branch is larger than theirs.
Indices weightiest_merges(const Value& tree, Index made) {
  Indices weights(made);
  for (Index merge = 0; merge < made; ++merge)
    weights[merge] = static_cast<Index>(std::min(branch_size(tree, merge, 0), branch_size(tree, merge, 1)));
  return largest(weights);
}

// A whole tree is shown by its last merges. Where joins at an infinite height stand for clusters that were
// left apart, the last merges all lie just below the limit, so those of the largest branches are shown.
// A line marks where the step's `clusters` are left.
Json dendrogram(const Data& output, Index clusters) {
  const Value& tree = output.value();
  Index made = tree.rows;
  while (made > 0 && std::isinf(tree(made - 1, 2))) --made;
  if (made == 0) return {};
  const bool whole = made == tree.rows;
  Indices shown(std::min(made, kMostItems));
  std::iota(shown.begin(), shown.end(), made - std::ssize(shown));
  if (!whole) shown = weightiest_merges(tree, made);
  std::string words =
      caption(std::ssize(shown), made, whole ? "last merges" : "merges, of the largest branches,");
  if (!whole)
    words += fmt::format("{}{} clusters stay apart", words.empty() ? "" : "; ", tree.rows + 1 - made);
  Json plot{{"kind", "dendrogram"}, {"title", output.name}, {"caption", words}};
  if (whole && clusters > 1 && clusters <= std::ssize(shown))
    plot["threshold"] = (tree(made - clusters, 2) + tree(made - clusters + 1, 2)) / 2;
  // For each merge, the topmost one at or below it that is shown.
  Indices top(made, -1);
  const auto top_under = [&](Index merge, Index side) {
    const Index child = static_cast<Index>(tree(merge, side)) - (tree.rows + 1);
    return child >= 0 && child < merge ? top[child] : -1;
  };
  for (Index merge = 0; merge < made; ++merge) {
    top[merge] = std::max(top_under(merge, 0), top_under(merge, 1));
    if (!std::ranges::binary_search(shown, merge)) continue;
    top[merge] = merge;
    Json entry{{"id", merge}, {"height", tree(merge, 2)}};
    for (const Index side : {0, 1})
      entry["children"].push_back({{"id", top_under(merge, side)}, {"size", branch_size(tree, merge, side)}});
    plot["merges"].push_back(std::move(entry));
  }
  return plot;
}

Json curves(const Data& output) {
  const Value& table = output.value();
  const Indices rows = spread(table.rows, kMostCurvePoints);
  Json plot{{"kind", "curves"},
            {"title", output.name},
            {"caption", caption(std::ssize(rows), table.rows, "evenly spaced rows")}};
  for (Index c = 0; c < std::min(table.columns, kMostColumns); ++c) {
    Json column{{"name", short_text(table.table[c].name)}, {"values", Json::array()}};
    for (const Index row : rows) column["values"].push_back(table(row, c));
    plot["columns"].push_back(std::move(column));
  }
  return plot;
}

Json spectrum(const Data& output) {
  const Indices rows = spread(output.value().rows, kMostCurvePoints);
  std::vector<double> values(rows.size());
  std::ranges::transform(rows, values.begin(), [&](Index row) { return output.value()(row); });
  return {{"kind", "spectrum"}, {"title", output.name}, {"index", rows}, {"values", values}};
}

// Each value with the numbers that go with it.
Json spectrum_table(const StepResult& step) {
  const std::vector<const Output*> columns = core::spectrum_columns(step);
  if (columns.size() < 2) return {};
  const Data& values = step.outputs.at(columns.front()->name);
  const Index shown = std::min(values.value().rows, kMostValues);
  Json plot{{"kind", "table"},
            {"title", "Each value"},
            {"caption", caption(shown, values.value().rows, "first")},
            {"header", Json::array({"number"})}};
  for (const Output* column : columns) plot["header"].push_back(column->name);
  for (Index row = 0; row < shown; ++row) {
    Json cells = Json::array({row});
    for (const Output* column : columns)
      cells.push_back(core::spell_number_of(*column, step.outputs.at(column->name).value()(row)));
    plot["rows"].push_back(std::move(cells));
  }
  return plot;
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
  Json plot{{"kind", "confusion"},
            {"title", output.name},
            {"caption", caption(std::ssize(rows) * std::ssize(columns), table.rows * (table.columns - 1),
                                "cells, of the largest classes,")}};
  for (const Index c : columns) plot["predicted"].push_back(short_text(table.table[c + 1].name));
  for (const Index row : rows) {
    plot["truth"].push_back(label(table.table[0], row));
    for (const Index c : columns) plot["counts"].push_back(table(row, c + 1));
  }
  if (columns.empty()) return {};
  return plot;
}

Indices drawn_centers(const StepResult& step, const Data& labels) {
  for (const auto& [name, output] : step.outputs) {
    const bool few = output.centers && std::ssize(output.centers->rows) <= kMostItems;
    if (few && output.refers_to.front().origin == labels.rows.origin) return output.centers->rows;
  }
  return {};
}

// How many clusters the step found among a tree's leaves.
Index clusters_under(const Data& tree, const StepResult& step) {
  for (const Output& declared : step.declaration->outputs) {
    const auto labels = step.outputs.find(declared.name);
    if (core::is_clusters(declared.role) && labels != step.outputs.end() &&
        labels->second.rows.origin == tree.refers_to.front().origin)
      return std::ssize(core::cluster_sizes(labels->second.value()));
  }
  return 0;
}

// Labels are drawn on the points that the step had. If those were made from others of another width, as an
// embedding is, they are drawn on the first ones too.
void add_scatters(Json& plots, const Data& labels, std::span<const StepResult> steps,
                  const Disclosure& disclosure) {
  const Points own = points_behind(labels.rows, steps);
  if (own.input == nullptr || labels.rows.size() == 0) return;
  const auto add = [&](const Points& points) {
    if (!disclosure.is_private(*points.input))
      plots.push_back(scatter(labels, points, drawn_centers(steps.back(), labels)));
  };
  Points first;
  for (std::size_t count = 1; first.input == nullptr; ++count)
    first = points_behind(labels.rows, steps.first(count));
  const Value& earliest = first.input->value;
  if (earliest.columns != own.input->value.columns || earliest.column_names != own.input->value.column_names)
    add(first);
  add(own);
}

}  // namespace

std::string short_text(const std::string& text) {
  return text.size() > kLongestText ? text.substr(0, kLongestText) + "..." : text;
}

Json plots_of(std::span<const StepResult> steps, const Disclosure& disclosure) {
  const StepResult& step = steps.back();
  Json plots = Json::array();
  for (const Output& declared : step.declaration->outputs) {
    const auto made = step.outputs.find(declared.name);
    if (made == step.outputs.end() || made->second.value().rows == 0) continue;
    const Data& output = made->second;
    const trivet_role role = declared.role;
    if (role == TRIVET_ROLE_CLUSTERS_OR_NOISE ||
        (role == TRIVET_ROLE_CLUSTERS && core::cluster_sizes(output.value()).size() > 1)) {
      add_scatters(plots, output, steps, disclosure);
      plots.push_back(sizes(output));
    }
    if (role == TRIVET_ROLE_CENTERS) plots.push_back(center_rows(output, disclosure));
    // Those two hold only numbers of clusters and rows. The others may repeat an input's cells.
    if (disclosure.is_private(step)) continue;
    if (role == TRIVET_ROLE_CLASSES) add_scatters(plots, output, steps, disclosure);
    if (role == TRIVET_ROLE_TREE && role == core::drawn_tree(*step.declaration))
      plots.push_back(dendrogram(output, clusters_under(output, step)));
    if (role == TRIVET_ROLE_CONDENSED_TREE)
      plots.push_back(condensed_tree(output, clusters_under(output, step) > 0, kMostItems));
    if (role == TRIVET_ROLE_CURVE) plots.push_back(curves(output));
    if (role == TRIVET_ROLE_SPECTRUM) {
      plots.push_back(spectrum(output));
      plots.push_back(spectrum_table(step));
    }
    if (role == TRIVET_ROLE_CONFUSION) plots.push_back(confusion(output));
  }
  return plots;
}

}  // namespace trivet::report
