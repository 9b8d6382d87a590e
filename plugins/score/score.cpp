// The step `score`: how well predicted classes, clusters or numbers agree with the truth. Labels get their
// accuracy and the adjusted Rand index, and numbers their RMSE and R^2, as scikit-learn defines them.
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "plugins/score/classes.hpp"
#include "plugins/score/contingency.hpp"
#include "trivet/plugin.hpp"

namespace trivet::score {
namespace {

// Far more than anyone reads.
constexpr Index kMostConfusionCells = 10'000'000;
// A confusion table of this size is part of the estimate. A larger one is made if the memory has room.
constexpr Index kUsualConfusionBytes = 1 << 20;
// To cells of the contingency table: a few milliseconds, and what a good clustering of any size takes.
constexpr Index kFewVisits = 1 << 18;
constexpr Index kVisitsOfClass = 4;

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
          {"matched_accuracy",
           "For labels that may be classes or clusters: the accuracy that they have as clusters"},
          {"adjusted_rand", "1 for equal partitions, near 0 for unrelated ones"},
          {"noise", "For clusters: the rows that are predicted as noise, which the figures above leave out"},
          {"adjusted_rand_with_noise", "The index of all rows, with the noise as one more cluster"},
          {"rmse", "For numbers: the root of the mean squared error"},
          {"r2", "For numbers: the share of the variance that is explained"}}};
}

// The matching needs most: a cell of the contingency table for each row, as that is made, and its
// records of each class. Numbers may all differ, so each counts as a class.
Index working_bytes(const Call& call) {
  constexpr Index kRowBytes = 72;
  constexpr Index kClassBytes = 72;
  if (call.text("task") == "regress") return 0;
  Index bytes = kRowBytes * call.table("truth").rows();
  for (const char* side : {"truth", "predicted"}) {
    const Column column = call.table(side)[0];
    bytes += kClassBytes * (column.is_text() ? std::ssize(column.dictionary()) : column.rows());
  }
  return bytes;
}

Estimate estimate(const Call& call) {
  constexpr double kRowSeconds = 2e-8;
  if (call.text("task") == "regress") call.will_not_make("confusion");
  return {
      .seconds = kRowSeconds * static_cast<double>(call.table("truth").rows()) * (1 + 1.0 / call.workers()),
      .bytes = working_bytes(call) + kUsualConfusionBytes};
}

void make_confusion(const Call& call, const Contingency& table, const Classes& truth,
                    const Classes& predicted, bool knows_noise) {
  constexpr Index kHeadingBytes = 512;  // a name, and the host's record of its row or column
  const Index cells = truth.size() * predicted.size();
  if (cells > kMostConfusionCells) {
    call.note(fmt::format("There is no confusion table: {} by {} classes are past its limit of {} cells.",
                          truth.size(), predicted.size(), kMostConfusionCells));
    return;
  }
  const Index bytes = cells * Index{sizeof(Index)} + kHeadingBytes * (truth.size() + predicted.size());
  if (bytes > call.memory_bytes() - working_bytes(call)) {
    call.note(fmt::format("There is no confusion table: with it the step would need {} MB of memory.",
                          (bytes + working_bytes(call)) / 1'000'000 + 1));
    return;
  }
  std::vector<std::string> dictionary(truth.size());
  for (Index c = 0; c < truth.size(); ++c) dictionary[c] = truth.name(c);
  std::ranges::sort(dictionary);
  std::vector<ColumnShape> shapes{{.name = "truth", .dictionary = dictionary}};
  for (Index c = 0; c < predicted.size(); ++c)
    shapes.push_back({knows_noise && predicted.is_minus_one(c) ? "noise" : "predicted " + predicted.name(c),
                      TRIVET_INT64});
  const Table confusion = call.make_table("confusion", truth.size(), shapes);
  for (Index c = 0; c < truth.size(); ++c)
    confusion[0].cells<Index>()[c] = std::ranges::lower_bound(dictionary, truth.name(c)) - dictionary.begin();
  for (Index c = 1; c < confusion.columns(); ++c) std::ranges::fill(confusion[c].cells<Index>(), 0);
  for (const auto& cell : table.cells) confusion[cell.predicted + 1].cells<Index>()[cell.truth] = cell.count;
}

double share(Index some, Index all) { return static_cast<double>(some) / static_cast<double>(all); }

// What the predictions are taken for. Labels that no step has made may be more than one of these.
struct Task {
  bool classes = false;
  bool clusters = false;
  bool amounts = false;
  bool noise = false;  // a prediction of -1 is surely no class
};

bool is_clustering(const Call& call, const char* input) {
  const trivet_role role = call.input(input).role;
  return role == TRIVET_ROLE_CLUSTERS || role == TRIVET_ROLE_CLUSTERS_OR_NOISE;
}

// Gives how many rows were predicted as -1.
Index remove_noise(Contingency& table, const Classes& predicted) {
  const Index rows = table.rows();
  std::erase_if(table.cells, [&](const auto& cell) { return predicted.is_minus_one(cell.predicted); });
  return rows - table.rows();
}

void note_readings(const Call& call, Task task, bool matched, Index noise) {
  const std::string but = noise > 0 ? fmt::format(", without the {} rows of -1, as noise", noise) : "";
  call.note(fmt::format("The labels were scored as classes (accuracy){}{}. Set task to say what they are.",
                        matched ? fmt::format(" and as clusters (matched_accuracy{})", but) : "",
                        task.amounts ? " and as amounts (rmse, r2)" : ""));
}

void score_labels(const Call& call, const ScoredRows& rows, Index count, Task task) {
  std::vector<Index> true_of_row(count);
  std::vector<Index> predicted_of_row(count);
  const Classes truth(rows, true, true_of_row);
  const Classes predicted(rows, false, predicted_of_row);
  Contingency table = cross_tabulate(std::move(true_of_row), truth.size(),
                                     std::exchange(predicted_of_row, {}), predicted.size());
  if (call.wanted("confusion")) make_confusion(call, table, truth, predicted, task.noise);
  const double rand_of_all = adjusted_rand(table);
  const Index noise = task.noise ? remove_noise(table, predicted) : 0;
  const double rand_index = noise > 0 ? adjusted_rand(table) : rand_of_all;
  Index perhaps_noise = 0;  // these rows count as a class, and not as a cluster
  if (task.classes && noise < count) {
    Index agreeing = 0;
    for (const auto& cell : table.cells)
      agreeing += truth.is_same(cell.truth, predicted, cell.predicted) ? cell.count : 0;
    call.figure("accuracy", share(agreeing, count - noise));
    perhaps_noise = remove_noise(table, predicted);
  }
  // Labels that only may be clusters get the effort that clusters need, and not what unrelated amounts would.
  const Index effort = task.classes ? kFewVisits + kVisitsOfClass * truth.size() : INT64_MAX;
  const std::optional<Index> matched =
      task.clusters && !table.cells.empty() ? best_matching(std::move(table), call, effort) : std::nullopt;
  if (matched)
    call.figure(task.classes ? "matched_accuracy" : "accuracy",
                share(*matched, count - noise - perhaps_noise));
  if (noise < count) call.figure("adjusted_rand", rand_index);
  if (noise > 0 || call.input("predicted").role == TRIVET_ROLE_CLUSTERS_OR_NOISE) {
    call.figure("noise", noise);
    call.figure("adjusted_rand_with_noise", rand_of_all);
  }
  if (noise > 0)
    call.note(
        fmt::format("{} of {} rows are noise, which accuracy and adjusted_rand leave out.", noise, count));
  if (task.classes && (task.clusters || task.amounts))
    note_readings(call, task, matched.has_value(), perhaps_noise);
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
    if (column[row] != std::floor(column[row]) && !std::isnan(column[row])) return true;
  }
  return false;
}

Task task_of(const Call& call, const Column& truth, const Column& predicted) {
  if (const std::string task = call.text("task"); task != "auto")
    return {.classes = task == "classify", .clusters = task == "cluster", .amounts = task == "regress"};
  if (is_clustering(call, "predicted") || is_clustering(call, "truth")) return {.clusters = true};
  // Numbers come as text from a column that is categorical, or that has words too.
  if (predicted.is_text() != truth.is_text() && !spells_a_number(truth.is_text() ? truth : predicted)) {
    call.note("One side is text and the other numbers, so the accuracy is that of their best matching.");
    return {.clusters = true};
  }
  const bool numbers = !predicted.is_text() && !truth.is_text();
  if (numbers && (has_fractions(predicted) || has_fractions(truth))) return {.amounts = true};
  return {
      .classes = true, .clusters = call.input("predicted").role != TRIVET_ROLE_CLASSES, .amounts = numbers};
}

void run(const Call& call) {
  const Column predicted = call.table("predicted")[0];
  const Column truth = call.table("truth")[0];
  if (truth.rows() != predicted.rows())
    throw BadInput(fmt::format("there are {} rows, and {} predictions", truth.rows(), predicted.rows()),
                   {"truth"});
  Task task = task_of(call, truth, predicted);
  task.noise = is_clustering(call, "predicted") ||
               (task.clusters && !task.classes && call.input("predicted").role != TRIVET_ROLE_CLASSES);
  const ScoredRows rows{.truth = truth,
                        .predicted = predicted,
                        .omits_true_noise = is_clustering(call, "truth"),
                        .omits_predicted_noise = task.noise && task.amounts};
  const auto count = rows.sum<Index>(call.device(), [](double /*actual*/, double /*guessed*/) { return 1; });
  if (count == 0) throw BadInput("no row has both a prediction and a true value", {"truth"});
  if (count < truth.rows()) {
    call.note(fmt::format("{} of {} rows lack a prediction or a true value, and are left out.",
                          truth.rows() - count, truth.rows()));
  }
  if (task.classes || task.clusters) score_labels(call, rows, count, task);
  if (task.amounts) score_numbers(call, rows, count);
}

}  // namespace
}  // namespace trivet::score

TRIVET_ALGORITHM(.declare = trivet::score::declare, .estimate = trivet::score::estimate,
                 .run = trivet::score::run)
