#include "plugins/knn/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plugins/knn/ballot.hpp"
#include "plugins/knn/sweep.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/search/queries.hpp"

namespace trivet::knn {
namespace {

using kernels::Points;

// A row for each row of the outputs. The first rows take the queries' results.
struct Answers {
  std::vector<std::int32_t> classes;  // to classify
  std::span<double> numbers;          // to regress: the output `labels`
  std::span<double> shares;           // the output `probabilities`, if it is wanted
  Index class_count = 0;

  [[nodiscard]] std::span<double> shares_of(Index row) const {
    return shares.empty() ? shares : shares.subspan(row * class_count, class_count);
  }
};

Answers make_answers(const Call& call, const Labels& labels, Index rows) {
  if (labels.regress) return {.numbers = call.make_table("labels", rows, {{"labels"}})[0].cells<double>()};
  Answers answers{.classes = std::vector<std::int32_t>(rows), .class_count = std::ssize(labels.class_names)};
  if (!call.wanted("probabilities")) return answers;
  std::vector<std::string> names;
  for (const std::string& name : labels.class_names) names.push_back("p_" + name);
  answers.shares = call.make_matrix<double>("probabilities", rows, answers.class_count, names);
  return answers;
}

void vote(const Call& call, const Labels& labels, NeighborBatches& batches, Index k, Answers& answers) {
  std::vector<Ballot> ballots = make_ballots(call, labels);
  batches.for_each([&](Index query, const Neighbors& neighbors, int worker) {
    Ballot& ballot = ballots[worker];
    ballot.open(neighbors);
    ballot.count_to(k);
    if (labels.regress) {
      answers.numbers[query] = ballot.mean();
      return;
    }
    answers.classes[query] = ballot.winner();
    if (!answers.shares.empty()) ballot.write_shares(answers.shares_of(query));
  });
}

void share_among_ranks(const Communicator& ranks, Index queries, Answers& answers) {
  if (!answers.numbers.empty()) ranks.complete(answers.numbers.first(queries));
  if (!answers.classes.empty()) ranks.complete(std::span(answers.classes).first(queries));
  if (!answers.shares.empty())
    ranks.complete(answers.shares.first(queries * answers.class_count), answers.class_count);
}

// Moves the results for the unlabelled rows to those rows, the last first so that none is overwritten, and
// gives the other rows their own labels.
void merge_with_given(const Labels& labels, Answers& answers) {
  for (Index query = std::ssize(labels.unlabelled_rows) - 1; query >= 0; --query) {
    const Index row = labels.unlabelled_rows[query];
    if (row == query) break;
    if (labels.regress) answers.numbers[row] = answers.numbers[query];
    if (!labels.regress) answers.classes[row] = answers.classes[query];
    std::ranges::copy(answers.shares_of(query), answers.shares_of(row).begin());
  }
  for (Index voter = 0; voter < std::ssize(labels.voter_rows); ++voter) {
    const Index row = labels.voter_rows[voter];
    if (labels.regress) answers.numbers[row] = labels.numbers[voter];
    if (!labels.regress) answers.classes[row] = labels.classes[voter];
    if (answers.shares.empty()) continue;
    std::ranges::fill(answers.shares_of(row), 0);
    answers.shares_of(row)[labels.classes[voter]] = 1;
  }
}

// In the type of the given labels.
void write_classes(const Call& call, const Labels& labels, const std::vector<std::int32_t>& classes) {
  const Column given = call.table("labels")[0];
  ColumnShape shape{"labels", given.dtype()};
  if (given.is_text()) shape.dictionary = labels.class_names;
  const Column made = call.make_table("labels", std::ssize(classes), {shape})[0];
  if (given.is_text()) {
    std::ranges::copy(classes, made.cells<Index>().begin());
    return;
  }
  with_cells(given.dtype(), nullptr, [&]<class T>(const T* /*type*/) {
    const std::span<const T> cells = given.cells<T>();
    std::ranges::transform(classes, made.cells<T>().begin(),
                           [&](std::int32_t chosen) { return cells[labels.class_rows[chosen]]; });
  });
}

void explain(const Call& call, const Labels& labels, bool has_queries) {
  const std::size_t voters = labels.voter_rows.size();
  const std::size_t unlabelled = labels.unlabelled_rows.size();
  if (has_queries && unlabelled > 0)
    call.note(fmt::format("Points with no label do not vote: {} of {}.", unlabelled, unlabelled + voters));
  if (!has_queries && unlabelled > 0)
    call.note(
        fmt::format("Filled in {} of {} labels; the others are as given.", unlabelled, unlabelled + voters));
  if (!has_queries && unlabelled == 0)
    call.note("Every row has a label, so each was predicted from the others.");
  const Column given = call.table("labels")[0];
  if (std::ranges::any_of(labels.class_rows,
                          [&](Index row) { return given[row] != std::floor(given[row]); })) {
    call.note(
        fmt::format("The labels have fractions, and were taken as {} classes. To predict a number, set task "
                    "= \"regress\".",
                    labels.class_rows.size()));
  }
}

// The number of classes, as far as a text column's dictionary or a sample of numbers tells it.
Index likely_classes(const Call& call) {
  constexpr Index kSample = 256;
  const Table labels = call.table("labels");
  if (call.text("task") == "regress" || labels.columns() == 0) return 0;
  const Column column = labels[0];
  if (column.is_text()) return std::ssize(column.dictionary());
  std::vector<double> seen;
  kernels::Random random(0);
  for (Index i = 0; i < std::min(kSample, column.rows()); ++i) {
    const Index row = column.rows() <= kSample ? i : random.below(column.rows());
    if (!column.is_gap(row) && std::ranges::find(seen, column[row]) == seen.end())
      seen.push_back(column[row]);
  }
  return std::ssize(seen);
}

Estimate cost_of(const Call& call, const kernels::SearchEngine& engine, Index classes) {
  const std::vector<Index> choices = call.list<Index>("k");
  kernels::SearchShape shape = kernels::search_shape(call, std::ranges::max(choices));
  const bool sweeps = choices.size() > 1;
  for (const Index k : choices) kernels::check_neighbor_count(k, shape.rows, sweeps || !call.has("queries"));
  const Index answers = shape.queries * call.communicator().ranks();
  if (sweeps && call.has("queries")) shape.queries += kernels::queries_per_rank(call, shape.rows);
  Estimate cost = kernels::search_cost(call, engine, shape);
  constexpr double kSecondsPerVote = 4e-9;
  cost.seconds +=
      kSecondsPerVote * static_cast<double>(shape.queries) * static_cast<double>(shape.k) / call.workers();
  // A point has its row and its label, an answer its class twice over, and a class its name and its votes.
  constexpr Index kPointBytes = 32;
  constexpr Index kAnswerBytes = 12;
  const Index class_bytes = 256 + 12 * call.workers() + (call.wanted("probabilities") ? 8 * answers : 0);
  cost.bytes += kPointBytes * shape.rows + kAnswerBytes * answers + class_bytes * classes +
                NeighborBatches::least_bytes(shape.queries, shape.k);
  return cost;
}

// What the call may use beyond its least need. Throws Failure if classes that the estimate did not see leave
// too little.
Index spare_bytes(const Call& call, const kernels::SearchEngine& engine, Index classes) {
  const Index needed = cost_of(call, engine, classes).bytes;
  if (needed > call.memory_bytes() && classes > likely_classes(call)) {
    throw Failure(fmt::format("with {} classes it needs {:.0f} MB of memory, and may use {:.0f} MB", classes,
                              std::ceil(1e-6 * static_cast<double>(needed)),
                              std::floor(1e-6 * static_cast<double>(call.memory_bytes()))));
  }
  return call.memory_bytes() - needed;
}

}  // namespace

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  if (call.text("task") == "regress") call.will_not_make("probabilities");
  if (call.list<Index>("k").size() == 1) call.will_not_make("sweep");
  return cost_of(call, engine, likely_classes(call));
}

std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine) {
  auto model = std::make_unique<Model>(call);
  model->index = engine.index(call, model->voters, kernels::kManyQueries);
  return model;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const auto fresh = call.prepared<Model>() == nullptr ? std::make_unique<Model>(call) : nullptr;
  const Model& model = fresh ? *fresh : *call.prepared<Model>();
  const Labels& labels = model.labels;
  const Index voters = std::ssize(labels.voter_rows);
  std::optional<Points> given = kernels::read_queries(call);
  if (given) given = given->as_wide_as(model.voters, call.device());  // once for all batches
  const bool fills_gaps = !given && model.unlabelled;
  const Points* queries = given ? &*given : fills_gaps ? &*model.unlabelled : nullptr;
  const Index count = queries != nullptr ? queries->rows() : voters;

  const std::vector<Index> choices = call.list<Index>("k");
  const bool sweeps = choices.size() > 1;
  const bool leaves_out = sweeps || queries == nullptr;
  for (const Index k : choices) kernels::check_neighbor_count(k, voters, leaves_out, "labelled rows");
  const Index expected = kernels::queries_per_rank(call, leaves_out ? std::max(count, voters) : count);
  const Index spare = spare_bytes(call, engine, std::ssize(labels.class_rows));
  if (fresh) fresh->index = engine.index(call, model.voters, expected);

  Index k = std::ranges::max(choices);
  std::optional<NeighborBatches> batches;
  if (leaves_out) batches.emplace(call, model, nullptr, k, spare);
  if (sweeps) k = choose_k(call, labels, choices, *batches);
  if (queries != nullptr) batches.emplace(call, model, queries, k, spare);

  Answers answers = make_answers(call, labels, fills_gaps ? voters + count : count);
  vote(call, labels, *batches, k, answers);
  share_among_ranks(call.communicator(), count, answers);
  if (fills_gaps) merge_with_given(labels, answers);
  if (!labels.regress) write_classes(call, labels, answers.classes);
  explain(call, labels, given.has_value());
}

}  // namespace trivet::knn
