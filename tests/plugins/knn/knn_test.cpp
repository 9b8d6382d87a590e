#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/lib/search/hard_points.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;

const double kGap = std::nan("");
constexpr Index kClasses = 4;

Request request(const Value& points, const Value& labels, const std::optional<Value>& queries,
                const std::vector<Scalar>& k, const std::string& weighting = "uniform",
                const std::string& task = "classify") {
  Request request{.inputs = {{"points", points}, {"labels", labels}},
                  .parameters = {{"k", k}, {"weighting", {weighting}}, {"task", {task}}}};
  if (queries) request.inputs["queries"] = *queries;
  return request;
}

std::vector<Scalar> only(Index k) { return {k}; }
Value value_of(const Cloud& cloud) { return matrix(cloud.columns, cloud.cells); }

// Classes 0 to kClasses - 1 that mostly follow the first two columns.
std::vector<double> noisy_classes(const Cloud& cloud) {
  kernels::Random random(9);
  std::vector<double> classes(cloud.rows());
  for (Index row = 0; row < cloud.rows(); ++row) {
    classes[row] = static_cast<double>(
        random.below(3) == 0 ? random.below(kClasses) : (cloud[row][0] > 0.3) + 2 * (cloud[row][1] > 0.3));
  }
  return classes;
}

struct Prediction {
  std::vector<double> classes, shares, means;
};

Prediction plain_vote(const Nearest& nearest, const std::vector<double>& labels, Index k,
                      const std::string& weighting) {
  Prediction result;
  for (std::size_t first = 0; first < nearest.rows.size(); first += k) {
    std::vector<long double> votes(kClasses);  // 11 more bits: exact for these few, similar weights
    for (std::size_t i = first; i < first + k; ++i) {
      const double distance = nearest.distances[i];
      const double by_distance = nearest.distances[first] == 0 ? distance == 0 : 1 / distance;
      votes[static_cast<Index>(labels[nearest.rows[i]])] += weighting == "uniform" ? 1 : by_distance;
    }
    const long double total = std::accumulate(votes.begin(), votes.end(), 0.0L);
    result.classes.push_back(static_cast<double>(std::ranges::max_element(votes) - votes.begin()));
    result.means.push_back(static_cast<double>((votes[1] + 2 * votes[2] + 3 * votes[3]) / total));
    for (const long double vote : votes) result.shares.push_back(static_cast<double>(vote / total));
  }
  return result;
}

void expect_same(const Outcome& found, const Outcome& expected) {
  ASSERT_EQ(found.outputs.size(), expected.outputs.size());
  for (const auto& [name, value] : expected.outputs)
    EXPECT_EQ(cells(found.outputs.at(name)), cells(value)) << name;
}

class Knn : public OnEachBackend {
 protected:
  static Outcome knn(const Request& request) { return run("knn", request); }
  static Value labels(const Request& request) { return knn(request).outputs.at("labels"); }
  static void expect_refusal(const Request& request, const std::string& subject, const std::string& cause) {
    const Error error = error_of([&] { knn(request); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    EXPECT_EQ(error.place().subject, subject);
    EXPECT_THAT(error.what(), HasSubstr(cause));
  }
};
TRIVET_ON_EACH_BACKEND(Knn);

TEST_P(Knn, VotesLikeThePlainReference) {
  for (const auto& [kind, columns] : {std::pair{"noise", 2}, {"ties", 5}, {"noise", 9}}) {
    const Cloud points = make_cloud(kind, 400, columns, 1);
    const Cloud asked = make_cloud(kind, 90, columns, 2);
    const std::vector<double> classes = noisy_classes(points);
    for (const Cloud* queries : {&asked, static_cast<const Cloud*>(nullptr)}) {
      const Nearest nearest = plain_nearest("euclidean", points, queries, 6, points.rows());
      const auto given = queries != nullptr ? std::optional(value_of(asked)) : std::nullopt;
      for (const std::string weighting : {"uniform", "distance"}) {
        const Prediction expected = plain_vote(nearest, classes, 6, weighting);
        const Outcome outcome =
            knn(request(value_of(points), number_labels(classes), given, only(6), weighting));
        EXPECT_EQ(cells(outcome.outputs.at("labels")), expected.classes);
        EXPECT_THAT(cells(outcome.outputs.at("probabilities")),
                    Pointwise(DoubleNear(1e-14), expected.shares));
        EXPECT_THAT(cells(labels(request(value_of(points), number_labels(classes), given, only(6), weighting,
                                         "regress"))),
                    Pointwise(DoubleNear(1e-14), expected.means));
      }
    }
  }
}

TEST_P(Knn, LetsANeighbourAtZeroDecideOnlyByDistance) {
  const auto winner = [](const std::string& weighting) {
    return texts(labels(
        request(matrix(1, {0.0, 2, 3}), text_labels({"A", "B", "B"}), matrix(1, {0.0}), only(3), weighting)));
  };
  EXPECT_THAT(winner("uniform"), ElementsAre("B"));
  EXPECT_THAT(winner("distance"), ElementsAre("A"));
}

TEST_P(Knn, GivesATieToTheClassThatSortsFirst) {
  const Value points = matrix(1, {1.0, 2});
  EXPECT_THAT(texts(labels(request(points, text_labels({"b", "a"}), matrix(1, {0.0}), only(2)))),
              ElementsAre("a"));
  const Outcome outcome = knn(request(points, number_labels({10, 9}), matrix(1, {1.5}), only(2), "distance"));
  EXPECT_THAT(cells(outcome.outputs.at("labels")), ElementsAre(9));
  EXPECT_THAT(outcome.outputs.at("probabilities").column_names, ElementsAre("p_9", "p_10"));
}

// Three float64 thirds add up to 1 by rounding, but exactly they are less.
TEST_P(Knn, ComparesTheExactSumsOfWeights) {
  const Request job = request(matrix(1, {1.0, 3, 3, 3}), text_labels({"b", "a", "a", "a"}), matrix(1, {0.0}),
                              only(4), "distance");
  EXPECT_THAT(texts(labels(job)), ElementsAre("b"));
}

TEST_P(Knn, FillsInTheEmptyLabelsAndKeepsTheOthers) {
  const Value points = matrix(1, {0.0, 1, 2, 10, 11, 12});
  const Outcome outcome = knn(request(points, text_labels({"", "x", "y", "", "y", ""}), {}, only(1)));
  EXPECT_THAT(texts(outcome.outputs.at("labels")), ElementsAre("x", "x", "y", "y", "y", "y"));
  EXPECT_THAT(cells(outcome.outputs.at("probabilities")), ElementsAre(1, 0, 1, 0, 0, 1, 0, 1, 0, 1, 0, 1));
  const Value numbers = number_labels({4, kGap, 6, 1, kGap, 2});
  EXPECT_THAT(cells(labels(request(points, numbers, {}, only(2), "uniform", "regress"))),
              ElementsAre(4, 5, 6, 1, 1.5, 2));
  EXPECT_THAT(cells(labels(request(points, numbers, matrix(1, {10.9}), only(1)))), ElementsAre(1));
}

TEST_P(Knn, KeepsTheFirstBestKOfAList) {
  const Cloud points = make_cloud("noise", 500, 2, 3);
  const Value classes = number_labels(noisy_classes(points));
  const std::vector<Index> choices{9, 1, 30, 4};
  for (const std::string task : {"classify", "regress"}) {
    std::vector<double> table;
    std::vector<double> losses;
    for (const Index k : choices) {
      const Value predicted = labels(request(value_of(points), classes, {}, only(k), "distance", task));
      double loss = 0;
      for (Index row = 0; row < points.rows(); ++row) {
        loss +=
            task == "classify" ? predicted(row) != classes(row) : std::pow(predicted(row) - classes(row), 2);
      }
      losses.push_back(loss);
      table.insert(table.end(),
                   {static_cast<double>(k), task == "classify" ? 1 - loss / 500 : std::sqrt(loss / 500)});
    }
    const Index best = choices[std::ranges::min_element(losses) - losses.begin()];
    for (const auto& queries :
         {std::optional<Value>(), std::optional(value_of(make_cloud("noise", 50, 2, 4)))}) {
      const Outcome swept = knn(
          request(value_of(points), classes, queries, {choices.begin(), choices.end()}, "distance", task));
      EXPECT_EQ(number(swept, "k"), best);
      EXPECT_THAT(cells(swept.outputs.at("sweep")), Pointwise(DoubleNear(1e-12), table));
      EXPECT_EQ(cells(swept.outputs.at("labels")),
                cells(labels(request(value_of(points), classes, queries, only(best), "distance", task))));
    }
  }
  const Request all_right =
      request(matrix(1, {0.0, 1, 2}), text_labels({"a", "a", "a"}), {}, {Index{2}, Index{1}});
  EXPECT_EQ(number(knn(all_right), "k"), 2);
}

TEST_P(Knn, IsTheSameInBatchesOnRanksAndWhenPrepared) {
  const Cloud points = make_cloud("noise", 600, 6, 5);
  std::vector<double> classes = noisy_classes(points);
  for (const Index gaps : {0, 3, 200}) {
    for (Index i = 0; i < gaps; ++i) classes[3 * i] = kGap;
    Request job = request(value_of(points), number_labels(classes), {}, {Index{3}, Index{8}}, "distance",
                          gaps == 3 ? "regress" : "classify");
    const Outcome whole = knn(job);
    for (const Outcome& outcome : run_on_ranks(5, backend(), "knn", job)) expect_same(outcome, whole);
    job.prepared = core::prepare(plugin("knn", backend()), job, device(backend()));
    job.memory_bytes = 40000;
    expect_same(knn(job), whole);
  }
}

TEST_P(Knn, RefusesBadInputWithItsCause) {
  const Value three = matrix(1, {1.0, 2, 4});
  const Value abc = text_labels({"a", "b", "c"});
  expect_refusal(request(three, text_labels({"a", "b"}), {}, only(1)), "labels", "2 labels for 3 points");
  expect_refusal(request(three, text_labels({"", "", ""}), {}, only(1)), "labels", "every label is empty");
  expect_refusal(request(three, abc, {}, only(1), "uniform", "regress"), "labels", "needs numbers");
  expect_refusal(request(three, number_labels({1, kInfinity, 2}), {}, only(1)), "labels",
                 "not a finite number");
  expect_refusal(request(three, number_labels({1, 1e200, 2}), {}, only(1), "uniform", "regress"), "labels",
                 "range");
  expect_refusal(request(three, text_labels({"a", "", "c"}), {}, only(3)), "k", "only 2 labelled rows");
  expect_refusal(request(three, abc, three, {Index{1}, Index{3}}), "k", "only 2 others");
  expect_refusal(request(three, abc, matrix(2, {1.0, 2}), only(1)), "queries", "2 columns");
}

// Its 64 pixels, and its classes.
std::pair<Value, std::vector<double>> read_digits(const std::string& name) {
  std::ifstream file(shared_data("tables") / name);
  std::vector<double> pixels;
  std::vector<double> classes;
  for (int cell = 0, count = 1; file >> cell; file.ignore(), ++count)
    (count % 65 == 0 ? classes : pixels).push_back(cell);
  return {matrix(64, pixels), classes};
}

TEST_P(Knn, GetsThePublishedAccuracyOnOptdigits) {
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const auto [points, classes] = read_digits("optdigits.tra");
  const auto [queries, truth] = read_digits("optdigits.tes");
  const Value predicted = labels(request(points, number_labels(classes), queries, only(1)));
  double right = 0;
  for (Index row = 0; row < predicted.rows; ++row) right += predicted(row) == truth[row];
  EXPECT_NEAR(100 * right / static_cast<double>(truth.size()), 98.00, 0.005);
}

}  // namespace
}  // namespace trivet::tests
