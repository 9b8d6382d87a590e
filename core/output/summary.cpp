#include "core/output/summary.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

using files::printable;
using Texts = std::vector<std::string>;

// A larger table is for a file.
constexpr Index kMostShownRows = 12;
constexpr Index kMostShownColumns = 13;
constexpr Index kMostShownValues = 30;

std::string brief(double number) { return fmt::format("{:.10g}", number); }

Texts spelt_all(const std::vector<Index>& numbers) {
  Texts texts;
  for (const Index number : numbers) texts.push_back(std::to_string(number));
  return texts;
}

std::string describe_input(const Data& input) {
  const Value& value = input.value();
  std::string text =
      fmt::format("{}: {}, {}", printable(input.name), input.table->name, counted(value.rows, "row"));
  text += value.kind == TRIVET_SPARSE ? fmt::format(", {} entries\n", value.entries)
                                      : fmt::format(" of {}\n", counted(value.columns, "column"));
  for (const std::string& note : input.table->notes) text += fmt::format("  {}\n", printable(note));
  return text;
}

std::string shown_name(const files::Table& table, Index column) {
  return table.columns[column].name.empty() ? std::to_string(column) : table.columns[column].name;
}

// Which of the user's columns and rows went in, and why the others did not.
std::string describe_use(const Binding& input, bool is_input) {
  const files::Table& table = *input.data.table;
  const Index count = std::ssize(input.columns.used);
  std::string text;
  if (!input.columns.left_out.empty() || (is_input && table.has_header && count > 0)) {
    Texts used;
    for (const Index column : input.columns.used) used.push_back(shown_name(table, column));
    text += fmt::format("  {}: {}{}\n", input.name, table.has_header ? "" : "columns ", listed(used));
  } else if (is_input && count > 1) {
    text += fmt::format("  {}: all {} columns\n", input.name, count);
  }
  std::map<std::string, Texts> by_reason;
  for (const LeftOut& left : input.columns.left_out)
    by_reason[left.reason].push_back(shown_name(table, left.column));
  for (const auto& [reason, names] : by_reason)
    text += fmt::format("    left out ({}): {}\n", reason, listed(names));
  const Index dropped = input.data.rows.size() - input.rows.size();
  if (!input.gaps.empty() || (dropped > 0 && !has_columns(input.value))) {
    Texts counts;
    for (const GapCount& gaps : input.gaps) counts.push_back(fmt::format("{} {}", gaps.column, gaps.rows));
    text += fmt::format("  {}: {} dropped{}\n", input.name, counted(dropped, "row"),
                        counts.empty() ? "" : "; gaps in " + listed(counts));
  }
  for (const std::string& note : input.notes) text += fmt::format("  {}: {}\n", input.name, note);
  return text;
}

std::string describe_table(const std::string& name, const Value& table) {
  if (table.kind != TRIVET_TABLE || table.rows == 0) return "";
  if (table.rows > kMostShownRows || table.columns > kMostShownColumns) return "";
  std::vector<Texts> rows(table.rows + 1);
  for (const TableColumn& column : table.table) {
    rows[0].push_back(column.name);
    for (Index row = 0; row < table.rows; ++row) {
      const auto code = column.is_text() ? static_cast<Index>(column[row]) : 0;
      rows[row + 1].push_back(!column.is_text() ? brief(column[row])
                              : code < 0        ? "NA"
                                                : (*column.dictionary)[code]);
    }
  }
  return fmt::format("  {}:\n{}", name, tabulate(rows, "    "));
}

std::string describe_clusters(const Value& labels) {
  std::vector<Index> sizes = cluster_sizes(labels);
  std::erase(sizes, 0);  // queries may miss most clusters
  const Index count = std::ssize(sizes);
  const Index noise = labels.rows - std::reduce(sizes.begin(), sizes.end());
  if (count > kMostShownRows) {
    std::ranges::partial_sort(sizes, sizes.begin() + kMostShownRows, std::greater());
    sizes.resize(kMostShownRows);
  }
  std::string text =
      count == 0 ? "no cluster"
                 : fmt::format("{}{} of {} rows", counted(count, "cluster"),
                               count > kMostShownRows ? ", the largest" : "", listed(spelt_all(sizes)));
  if (labels.role == TRIVET_ROLE_CLUSTERS_OR_NOISE && noise > 0)
    text += fmt::format("; {} of noise", counted(noise, "row"));
  return text;
}

// A line for each value, with the numbers that go with it.
std::string describe_spectrum(const StepResult& step, const std::vector<const Output*>& columns) {
  const Index count = step.outputs.at(columns.front()->name).value().rows;
  std::vector<Texts> rows(std::min(count, kMostShownValues) + 1);
  for (const Output* column : columns) {
    const Value& numbers = step.outputs.at(column->name).value();
    rows[0].push_back(column->name);
    for (Index row = 0; row + 1 < std::ssize(rows); ++row)
      rows[row + 1].push_back(spell_number_of(*column, numbers(row)));
  }
  return tabulate(rows, "  ") +
         (count > kMostShownValues ? fmt::format("  and {} more\n", count - kMostShownValues) : "");
}

std::string describe_output(const std::string& name, const Data& data) {
  const Value& value = data.value();
  if (data.centers) return fmt::format("  {}: rows {}\n", name, listed(spelt_all(data.centers->rows)));
  if (is_clusters(value.role)) return fmt::format("  {}: {}\n", name, describe_clusters(value));
  if (value.role == TRIVET_ROLE_SPECTRUM && has_columns(value) && value.columns == 1) {
    Texts numbers;
    for (Index row = 0; row < value.rows; ++row) numbers.push_back(brief(value(row)));
    return fmt::format("  {}: {}\n", name, numbers.empty() ? "none" : listed(numbers));
  }
  return value.role == TRIVET_ROLE_CURVE || value.role == TRIVET_ROLE_CONFUSION ? describe_table(name, value)
                                                                                : "";
}

// `told` holds the accounts of inputs that earlier steps gave.
std::string describe_step(const StepResult& step, const RunResult& result, std::set<std::string>& told) {
  const std::string& algorithm = step.declaration->name;
  std::string text =
      fmt::format("{}{} on {} ({}), {}\n", step.name == algorithm ? "" : printable(step.name) + ": ",
                  algorithm, step.backend, printable(step.device), spell_seconds(step.seconds));
  for (const Binding& input : step.inputs) {
    const std::string use =
        describe_use(input, std::ranges::count(result.inputs, input.data.name, &Data::name) > 0);
    if (told.insert(input.data.name + use).second) text += use;
  }
  Texts figures;
  for (const auto& [name, figure] : step.figures)
    figures.push_back(
        name + " " +
        (std::holds_alternative<double>(figure) ? brief(std::get<double>(figure)) : spelt(figure)));
  if (!figures.empty()) text += fmt::format("  {}\n", listed(figures, figures.size()));
  const std::vector<const Output*> columns = spectrum_columns(step);
  for (const Output& output : step.declaration->outputs) {
    if (!step.outputs.contains(output.name)) continue;
    const Data& data = step.outputs.at(output.name);
    // A curve on which backends need not agree tells how the work went, and is no result.
    if (output.role == TRIVET_ROLE_CURVE && std::isinf(output.tolerance)) continue;
    const bool tabulated = columns.size() > 1 && columns.front() == &output && data.value().rows > 0;
    text += tabulated ? describe_spectrum(step, columns) : describe_output(output.name, data);
  }
  for (const std::string& note : step.notes) text += fmt::format("  {}\n", printable(note));
  return text;
}

std::string verdict(const Trial& trial, bool first) {
  if (!trial.failure.empty()) return "FAILED: " + trial.failure;
  if (!trial.differences.empty()) return "DIFFERS: " + joined(trial.differences, "; ");
  return first ? "reference" : trial.identical ? "identical" : "within tolerance";
}

}  // namespace

std::string spell_number_of(const Output& output, double number) {
  return std::isinf(output.tolerance) ? fmt::format("{:.2g}", number) : brief(number);
}

std::string spell_seconds(double seconds) {
  constexpr double kLongestInSeconds = 99.5;
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", std::round(seconds * 1e5) / 1e2);
  if (seconds < kLongestInSeconds) return fmt::format("{:.3g} s", seconds);
  const Index whole = std::llround(seconds);
  return whole < 3600 ? fmt::format("{} min {} s", whole / 60, whole % 60)
                      : fmt::format("{} h {} min", whole / 3600, whole / 60 % 60);
}

std::string tabulate(const std::vector<Texts>& rows, std::string_view indent) {
  std::vector<std::size_t> widths;
  for (const Texts& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t c = 0; c + 1 < row.size(); ++c)
      widths[c] = std::max(widths[c], printable(row[c]).size());
  }
  std::string text;
  for (const Texts& row : rows) {
    std::string line(indent);
    for (std::size_t c = 0; c < row.size(); ++c) line += fmt::format("{:{}}  ", printable(row[c]), widths[c]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string summarise(const RunResult& result) {
  std::string text;
  for (const Data& input : result.inputs) text += describe_input(input);
  std::set<std::string> told;
  for (const StepResult& step : result.steps) text += describe_step(step, result, told);
  const Texts written(result.written.begin(), result.written.end());
  return text + fmt::format("{} in all{}. {}\n", spell_seconds(result.seconds),
                            result.ranks > 1 ? fmt::format(", on {} ranks", result.ranks) : "",
                            written.empty() ? "No file was written; --save OUTPUT=FILE keeps a result."
                                            : "Wrote " + listed(written, written.size()));
}

std::string summarise(const Comparison& comparison) {
  std::vector<Texts> rows{{"step", "backend", "time", "result"}};
  const std::string* previous = nullptr;
  for (const Trial& trial : comparison.trials) {
    const bool first = previous == nullptr || *previous != trial.step;
    rows.push_back({first ? trial.step : "", trial.backend,
                    trial.failure.empty() ? spell_seconds(trial.seconds) : "", verdict(trial, first)});
    previous = &trial.step;
  }
  std::string text = tabulate(rows);
  for (const std::string& reason : comparison.unusable)
    text += fmt::format("Unusable here: {}\n", printable(reason));
  return text + (comparison.agrees() ? "The backends agree.\n" : "The backends do not agree.\n");
}

}  // namespace trivet::core
