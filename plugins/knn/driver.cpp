#include "plugins/knn/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "plugins/knn/ballot.hpp"
#include "plugins/knn/sweep.hpp"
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

}  // namespace

Estimate estimate(const Call& call, const kernels::SearchEngine& engine) {
  const std::vector<Index> choices = call.list<Index>("k");
  kernels::SearchShape shape = kernels::search_shape(call, std::ranges::max(choices));
  const Index rows = shape.queries * call.communicator().ranks();
  if (choices.size() > 1 && call.has("queries")) shape.queries += shape.rows / call.communicator().ranks();
  Estimate cost = engine.estimate(call, shape);
  constexpr double kSecondsPerVote = 4e-9;
  cost.seconds +=
      kSecondsPerVote * static_cast<double>(shape.queries) * static_cast<double>(shape.k) / call.workers();
  cost.bytes += 16 * (shape.rows + rows + shape.k);
  return cost;
}

std::unique_ptr<Prepared> prepare(const Call& call, const kernels::SearchEngine& engine) {
  auto model = std::make_unique<Model>(call);
  model->index = engine.index(call, model->voters.points(), kernels::kManyQueries);
  return model;
}

void run(const Call& call, const kernels::SearchEngine& engine) {
  const auto fresh = call.prepared<Model>() == nullptr ? std::make_unique<Model>(call) : nullptr;
  const Model& model = fresh ? *fresh : *call.prepared<Model>();
  const Labels& labels = model.labels;
  const Index voters = std::ssize(labels.voter_rows);
  const std::optional<Points> given = kernels::read_queries(call);
  const bool fills_gaps = !given && model.unlabelled;
  const Points* queries = given ? &*given : fills_gaps ? &model.unlabelled->points() : nullptr;
  const Index count = queries != nullptr ? queries->rows() : voters;

  const std::vector<Index> choices = call.list<Index>("k");
  const bool sweeps = choices.size() > 1;
  const bool leaves_out = sweeps || queries == nullptr;
  for (const Index k : choices) kernels::check_neighbor_count(k, voters, leaves_out, "labelled rows");
  const Index expected = kernels::queries_per_rank(call, leaves_out ? std::max(count, voters) : count);
  if (fresh) fresh->index = engine.index(call, model.voters.points(), expected);

  Index k = std::ranges::max(choices);
  std::optional<NeighborBatches> batches;
  if (leaves_out) batches.emplace(call, model, nullptr, k);
  if (sweeps) k = choose_k(call, labels, choices, *batches);
  if (queries != nullptr) batches.emplace(call, model, queries, k);

  Answers answers = make_answers(call, labels, fills_gaps ? voters + count : count);
  vote(call, labels, *batches, k, answers);
  share_among_ranks(call.communicator(), count, answers);
  if (fills_gaps) merge_with_given(labels, answers);
  if (!labels.regress) write_classes(call, labels, answers.classes);
  explain(call, labels, given.has_value());
}

}  // namespace trivet::knn
