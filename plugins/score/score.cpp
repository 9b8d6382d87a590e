// The step `score`: how well predictions agree with the truth.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "plugins/score/matching.hpp"
#include "plugins/score/scored_rows.hpp"
#include "trivet/plugin.hpp"

namespace trivet::score {
namespace {

// Far more than anyone reads, and still small in memory.
constexpr Index kMostConfusionCells = 10'000'000;

Declaration declare() {
  return {
      .name = "score",
      .help = "Compares predicted classes, clusters or numbers with the truth",
      .inputs = {{.name = "predicted", .help = "A label or number for each row", .form = TRIVET_FORM_LABELS},
                 {.name = "truth",
                  .help = "The right one; rows that lack either are left out",
                  .form = TRIVET_FORM_LABELS,
                  .rows_of = "predicted"}},
      .parameters =
          {{.name = "task",
            .help = "What the predictions are; auto tells from the step that made them, and from their type",
            .type = TRIVET_TEXT,
            .choices = {"auto", "classify", "cluster", "regress"},
            .fallback = "auto"}},
      .outputs = {{.name = "confusion",
                   .help = "Counts: a row for each true class, a column for each predicted one",
                   .role = TRIVET_ROLE_CONFUSION}},
      .figures = {
          {"accuracy", "The share of rows that agree; for clusters, after the best one-to-one matching"},
          {"adjusted_rand", "1 for equal partitions, near 0 for unrelated ones"},
          {"rmse", "For numbers: the root of the mean squared error"},
          {"r2", "For numbers: the share of the variance that is explained"}}};
}

Estimate estimate(const Call& call) {
  const Index rows = call.table("truth").rows();
  return {.seconds = 2e-8 * static_cast<double>(rows) * (1 + 1.0 / call.workers()), .bytes = 128 * rows};
}

// A column's distinct labels in ascending order, and which of them each scored row has.
struct Classes {
  std::vector<std::string> names;
  std::vector<Index> of_row;
  bool text = false;
};

// The wide type holds every int64. As doubles, ids past 2^53 would merge.
using Label = long double;

template <class T = double>
std::optional<T> number_in(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  const bool whole_text = error == std::errc() && end == text.data() + text.size();
  return whole_text && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::string name_of(Label number) {
  const bool whole = number == std::floor(number) && std::abs(number) < 0x1p63L;
  return whole ? std::to_string(static_cast<Index>(number)) : fmt::format("{}", static_cast<double>(number));
}

Classes classes_of(const ScoredRows& rows, Index count, bool of_truth) {
  const Column& column = of_truth ? rows.truth : rows.predicted;
  Classes classes{.text = column.is_text()};
  classes.of_row.reserve(count);
  const Index* wholes = column.dtype() == TRIVET_INT64 ? column.cells<Index>().data() : nullptr;
  std::unordered_map<Index, Index> codes;  // from a label's bits, by first appearance
  rows.for_each({0, column.rows()}, [&](Index row, double actual, double guessed) {
    const Index bits =
        wholes != nullptr ? wholes[row] : std::bit_cast<Index>((of_truth ? actual : guessed) + 0.0);
    classes.of_row.push_back(codes.try_emplace(bits, std::ssize(codes)).first->second);
  });
  std::vector<std::pair<Label, Index>> sorted;
  sorted.reserve(codes.size());
  for (const auto& [bits, code] : codes)
    sorted.emplace_back(wholes != nullptr ? static_cast<Label>(bits) : std::bit_cast<double>(bits), code);
  std::ranges::sort(sorted);
  std::vector<Index> class_of(sorted.size());
  for (const auto& [value, code] : sorted) {
    class_of[code] = std::ssize(classes.names);
    classes.names.push_back(column.is_text() ? column.dictionary()[static_cast<Index>(value)]
                                             : name_of(value));
  }
  for (Index& code : classes.of_row) code = class_of[code];
  return classes;
}

// Beside a column of numbers, the text "1.0" is the class 1.
Index rows_with_equal_names(const Contingency& table, const Classes& truth, const Classes& predicted) {
  const auto spelt = [&](const std::string& name) {
    if (truth.text == predicted.text) return name;
    if (const auto whole = number_in<Index>(name)) return std::to_string(*whole);
    const auto number = number_in(name);
    return number ? name_of(*number) : name;
  };
  Index rows = 0;
  for (const Meeting& m : table.meetings)
    rows += spelt(truth.names[m.truth]) == spelt(predicted.names[m.predicted]) ? m.count : 0;
  return rows;
}

void make_confusion(const Call& call, const Contingency& table, const Classes& truth,
                    const Classes& predicted) {
  if (table.true_classes * table.predicted_classes > kMostConfusionCells) {
    call.note(fmt::format("There is no confusion table: {} by {} classes are past its limit of {} cells.",
                          table.true_classes, table.predicted_classes, kMostConfusionCells));
    return;
  }
  std::vector<std::string> dictionary = truth.names;
  std::ranges::sort(dictionary);
  std::vector<ColumnShape> shapes{{.name = "truth", .dictionary = dictionary}};
  for (const std::string& name : predicted.names) shapes.push_back({"predicted " + name, TRIVET_INT64});
  const Table confusion = call.make_table("confusion", table.true_classes, shapes);
  std::ranges::transform(truth.names, confusion[0].cells<Index>().begin(), [&](const std::string& name) {
    return std::ranges::lower_bound(dictionary, name) - dictionary.begin();
  });
  for (Index c = 1; c < confusion.columns(); ++c) std::ranges::fill(confusion[c].cells<Index>(), 0);
  for (const Meeting& m : table.meetings) confusion[m.predicted + 1].cells<Index>()[m.truth] = m.count;
}

void score_labels(const Call& call, const Classes& truth, const Classes& predicted, bool clusters) {
  const Contingency table =
      count_meetings(truth.of_row, std::ssize(truth.names), predicted.of_row, std::ssize(predicted.names));
  const Index agreeing =
      clusters ? best_matching(table, call) : rows_with_equal_names(table, truth, predicted);
  call.figure("accuracy", static_cast<double>(agreeing) / static_cast<double>(truth.of_row.size()));
  call.figure("adjusted_rand", adjusted_rand(table));
  if (call.wanted("confusion")) make_confusion(call, table, truth, predicted);
}

void score_numbers(const Call& call, const ScoredRows& rows, Index count) {
  for (const auto& [column, name] :
       {std::pair{rows.truth, "truth"}, std::pair{rows.predicted, "predicted"}}) {
    if (column.is_text())
      throw BadInput("a regression is scored on numbers, and this column holds text", {name});
  }
  // The wider type keeps squares in range, and sums of billions accurate.
  using Wide = long double;
  const auto square = [](Wide x) { return x * x; };
  const auto n = static_cast<Wide>(count);
  const Wide errors =
      rows.sum<Wide>(call.device(), [&](Wide actual, Wide guessed) { return square(actual - guessed); });
  if (!std::isfinite(errors)) {
    rows.for_each({0, rows.truth.rows()}, [](Index row, double actual, double guessed) {
      if (std::isinf(actual) || std::isinf(guessed))
        throw BadInput("this is not a finite number", {std::isinf(actual) ? "truth" : "predicted", row, 0});
    });
  }
  const Wide mean = rows.sum<Wide>(call.device(), [](Wide actual, Wide /*guessed*/) { return actual; }) / n;
  const Wide deviations =
      rows.sum<Wide>(call.device(), [&](Wide actual, Wide /*guessed*/) { return square(actual - mean); });
  call.figure("rmse", static_cast<double>(std::sqrt(errors / n)));
  // As in scikit-learn, a constant truth gives 1 if it is hit, and else 0.
  call.figure("r2",
              deviations > 0 ? static_cast<double>(1 - errors / deviations) : (errors == 0 ? 1.0 : 0.0));
}

bool has_fractions(const Column& column) {
  for (Index row = 0; row < column.rows(); ++row) {
    if (!column.is_gap(row) && column[row] != std::floor(column[row])) return true;
  }
  return false;
}

// Numbers come as text from a column that is categorical, or that has words too.
bool spells_a_number(const Column& text) {
  return std::ranges::any_of(text.dictionary(), [](const auto& name) { return number_in(name).has_value(); });
}

// Stays "auto" for whole numbers on both sides, which may be classes or amounts.
std::string task_of(const Call& call, const Column& truth, const Column& predicted) {
  if (std::string task = call.text("task"); task != "auto") return task;
  if (call.input("predicted").role == TRIVET_ROLE_CLUSTERS ||
      call.input("truth").role == TRIVET_ROLE_CLUSTERS)
    return "cluster";
  if (predicted.is_text() != truth.is_text() && !spells_a_number(truth.is_text() ? truth : predicted)) {
    call.note("One side is text and the other numbers, so the accuracy is that of their best matching.");
    return "cluster";
  }
  if (predicted.is_text() || truth.is_text()) return "classify";
  return has_fractions(predicted) || has_fractions(truth) ? "regress" : "auto";
}

void run(const Call& call) {
  const Column predicted = call.table("predicted")[0];
  const Column truth = call.table("truth")[0];
  if (truth.rows() != predicted.rows())
    throw BadInput(fmt::format("there are {} rows, and {} predictions", truth.rows(), predicted.rows()),
                   {"truth"});
  const std::string task = task_of(call, truth, predicted);
  const ScoredRows rows{truth, predicted, task == "cluster"};
  const auto count = rows.sum<Index>(call.device(), [](double /*actual*/, double /*guessed*/) { return 1; });
  if (count == 0) throw BadInput("no row has both a prediction and a true value", {"truth"});
  if (count < truth.rows()) {
    call.note(fmt::format("{} of {} rows lack a prediction or a true value, and are left out.",
                          truth.rows() - count, truth.rows()));
  }
  if (task != "regress")
    score_labels(call, classes_of(rows, count, true), classes_of(rows, count, false), task == "cluster");
  if (task == "regress" || task == "auto") score_numbers(call, rows, count);
  if (task == "auto")
    call.note(
        "Whole numbers were scored both as classes and as amounts. For cluster labels, set task = "
        "\"cluster\".");
}

}  // namespace
}  // namespace trivet::score

TRIVET_ALGORITHM(.declare = trivet::score::declare, .estimate = trivet::score::estimate,
                 .run = trivet::score::run)
