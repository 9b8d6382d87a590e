#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"
#include "trivet/abi.h"

namespace trivet::tests {
namespace {

using ::testing::ElementsAre;

Outcome score(const Value& predicted, const Value& truth, const std::string& task = "auto") {
  return run_on("serial", "score",
                {.inputs = {{"predicted", predicted}, {"truth", truth}}, .parameters = {{"task", {task}}}});
}

Value classes(const std::vector<double>& labels) {
  Value value = number_labels(labels);
  value.role = TRIVET_ROLE_CLASSES;
  return value;
}

Value clusters(const std::vector<double>& labels) {
  Value value = number_labels(labels);
  value.role = TRIVET_ROLE_CLUSTERS;
  return value;
}

// The expected figures are scikit-learn's.
TEST(Score, ComparesClassesByName) {
  const Outcome outcome = score(text_labels({"a", "b", "b", "b", "c", "c", "A"}),
                                text_labels({"a", "a", "b", "b", "b", "c", ""}));
  EXPECT_DOUBLE_EQ(number(outcome, "accuracy"), 4.0 / 6);
  EXPECT_DOUBLE_EQ(number(outcome, "adjusted_rand"), -0.022727272727272728);
  const Value& confusion = outcome.outputs.at("confusion");
  EXPECT_THAT(texts(confusion), ElementsAre("a", "b", "c"));
  EXPECT_THAT(cells(confusion), ElementsAre(0, 1, 1, 0, 1, 0, 2, 1, 2, 0, 0, 1));
  EXPECT_THAT(outcome.notes, ::testing::Contains(::testing::HasSubstr("1 of 7")));
}

TEST(Score, ScoresFractionsAsARegression) {
  const Outcome outcome = score(number_labels({2.5, 0, 2, 8}), number_labels({3, -0.5, 2, 7}));
  EXPECT_DOUBLE_EQ(number(outcome, "rmse"), std::sqrt(0.375));
  EXPECT_DOUBLE_EQ(number(outcome, "r2"), 0.9486081370449679);
  EXPECT_EQ(outcome.figures.size(), 2);
}

TEST(Score, MatchesOnlyClusterLabels) {
  const Value truth = number_labels({1, 1, 0, 0});
  EXPECT_EQ(number(score(number_labels({0, 0, 1, 1}), truth), "accuracy"), 0);
  EXPECT_EQ(number(score(clusters({0, 0, 1, -1}), truth), "accuracy"), 1);
  EXPECT_EQ(number(score(clusters({0, 0, 1, 1}), truth), "adjusted_rand"), 1);
}

TEST(Score, ShowsTheMatchedAccuracyOfLabelsThatMayBeClusters) {
  const Value truth = number_labels({1, 1, 2, 2, 0, 0});
  const Outcome numbers = score(number_labels({0, 0, 1, 1, 2, 2}), truth);
  EXPECT_EQ(number(numbers, "matched_accuracy"), 1);
  EXPECT_EQ(number(numbers, "accuracy"), 0);
  EXPECT_THAT(numbers.notes, ElementsAre(::testing::HasSubstr("as clusters (matched_accuracy)")));
  EXPECT_EQ(number(score(text_labels({"c1", "c1", "c2"}), text_labels({"x", "x", "y"})), "matched_accuracy"),
            1);
  // A classifier's labels mean what they say.
  EXPECT_THROW(figure(score(classes({0, 0, 1, 1, 2, 2}), truth), "matched_accuracy"), std::out_of_range);
}

TEST(Score, DoesNotLabourToMatchAmounts) {
  kernels::Random random(4);
  std::vector<double> truth(300'000);
  std::ranges::generate(truth, [&] { return random.below(50'000); });
  std::vector<double> predicted = truth;
  for (double& amount : predicted) amount += 1;
  EXPECT_EQ(number(score(number_labels(predicted), number_labels(truth)), "matched_accuracy"), 1);
  for (double& amount : predicted) amount += static_cast<double>(random.below(200));
  const Outcome outcome = score(number_labels(predicted), number_labels(truth));
  EXPECT_GT(number(outcome, "r2"), 0.99);
  EXPECT_THROW(figure(outcome, "matched_accuracy"), std::out_of_range);
}

TEST(Score, TakesMinusOneAsAClassExceptAmongClusters) {
  const Value truth = number_labels({-1, -1, 0, 1, 1});
  const std::vector<double> predicted{-1, 0, 0, 1, -1};
  EXPECT_EQ(number(score(number_labels(predicted), truth, "classify"), "accuracy"), 3.0 / 5);
  EXPECT_EQ(number(score(classes(predicted), truth, "cluster"), "accuracy"), 3.0 / 5);
  // The first and last rows have no cluster. The second still has its class.
  EXPECT_EQ(number(score(number_labels(predicted), truth, "cluster"), "accuracy"), 2.0 / 3);
  EXPECT_EQ(number(score(clusters(predicted), truth, "classify"), "accuracy"), 2.0 / 3);
  EXPECT_EQ(number(score(classes({0, 1, 0, 1, 1}), clusters({-1, -1, 0, 1, 1})), "accuracy"), 1);
  const Outcome either = score(number_labels(predicted), truth);
  EXPECT_EQ(number(either, "accuracy"), 3.0 / 5);
  EXPECT_EQ(number(either, "matched_accuracy"), 2.0 / 3);
  EXPECT_EQ(number(score(number_labels({-1, -1}), number_labels({-1, 1})), "accuracy"), 0.5);
}

TEST(Score, CountsNoiseApart) {
  Value predicted = number_labels({0, 0, -1, 1, 1, -1, -1});
  predicted.role = TRIVET_ROLE_CLUSTERS_OR_NOISE;
  const Outcome outcome = score(predicted, number_labels({-1, -1, -1, 5, 5, 5, 7}));
  EXPECT_EQ(number(outcome, "accuracy"), 1);
  EXPECT_EQ(number(outcome, "adjusted_rand"), 1);
  EXPECT_EQ(number(outcome, "noise"), 3);
  EXPECT_DOUBLE_EQ(number(outcome, "adjusted_rand_with_noise"), 24.0 / 171);
  EXPECT_THAT(outcome.notes, ElementsAre(::testing::HasSubstr("3 of 7 rows are noise")));
  const Value& confusion = outcome.outputs.at("confusion");
  EXPECT_EQ(confusion.table[1].name, "noise");
  EXPECT_THAT(cells(confusion), ElementsAre(0, 1, 2, 0, 1, 1, 0, 2, 2, 1, 0, 0));

  const Outcome only_noise = score(clusters({-1, -1}), number_labels({0, 1}));
  EXPECT_EQ(number(only_noise, "noise"), 2);
  EXPECT_THROW(figure(only_noise, "accuracy"), std::out_of_range);
}

TEST(Score, MatchesFewLargeClassesWhateverTheEffort) {
  std::vector<double> truth(900'000);
  std::vector<double> predicted(truth.size(), 1);
  std::fill_n(truth.begin(), 400'000, 1);
  predicted[0] = 0;
  EXPECT_EQ(number(score(number_labels(predicted), number_labels(truth)), "matched_accuracy"),
            500'001.0 / 900'000);
}

TEST(Score, LeavesOutAConfusionTableThatDoesNotFitInMemory) {
  std::vector<double> labels(1000);
  std::iota(labels.begin(), labels.end(), 0);
  Request request{.inputs = {{"predicted", clusters(labels)}, {"truth", number_labels(labels)}},
                  .memory_bytes = 5'000'000};
  const Outcome tight = run_on("serial", "score", request);
  EXPECT_FALSE(tight.outputs.contains("confusion"));
  EXPECT_THAT(tight.notes, ElementsAre(::testing::HasSubstr("would need 10 MB")));
  request.memory_bytes = 10'000'000;
  EXPECT_TRUE(run_on("serial", "score", request).outputs.contains("confusion"));
}

TEST(Score, ComparesNumbersWithTextThatSpellsThem) {
  const Value predicted = number_labels({1, 2, 1, 2});
  EXPECT_EQ(number(score(predicted, text_labels({"2", "1", "2", "1"})), "accuracy"), 0);
  EXPECT_EQ(number(score(text_labels({"1.0", "2", "01", "other"}), predicted), "accuracy"), 0.75);
  const Outcome matched = score(predicted, text_labels({"b", "a", "b", "a"}));
  EXPECT_EQ(number(matched, "accuracy"), 1);
  EXPECT_THAT(matched.notes, ElementsAre(::testing::HasSubstr("best matching")));
}

TEST(Score, FindsTheBestOfAllMatchings) {
  constexpr int kLabels = 6;
  constexpr int kRows = 40;
  kernels::Random random(3);
  for (int trial = 0; trial < 200; ++trial) {
    const Index true_classes = 1 + random.below(kLabels);
    const Index predicted_classes = 1 + random.below(kLabels);
    std::vector<double> truth(kRows);
    std::vector<double> predicted(kRows);
    std::ranges::generate(truth, [&] { return random.below(1 + random.below(true_classes)); });
    std::ranges::generate(predicted, [&] { return random.below(predicted_classes); });
    std::array<int, kLabels> partner{};
    std::iota(partner.begin(), partner.end(), 0);
    int best = 0;
    do {
      int agreeing = 0;
      for (int i = 0; i < kRows; ++i)
        agreeing += partner.at(static_cast<int>(predicted[i])) == truth[i] ? 1 : 0;
      best = std::max(best, agreeing);
    } while (std::ranges::next_permutation(partner).found);
    ASSERT_DOUBLE_EQ(number(score(clusters(predicted), number_labels(truth)), "accuracy"),
                     double{1} * best / kRows);
  }
}

TEST(Score, TakesAsManyClustersAsRows) {
  std::vector<double> labels(50'000);
  std::iota(labels.begin(), labels.end(), 0);
  const Outcome outcome = score(clusters(labels), number_labels({labels.rbegin(), labels.rend()}));
  EXPECT_EQ(number(outcome, "accuracy"), 1);
  EXPECT_FALSE(outcome.outputs.contains("confusion"));
}

TEST(Score, RefusesColumnsOfDifferentLengths) {
  EXPECT_EQ(error_of([] { score(number_labels({1}), number_labels({1, 2})); }).status(), TRIVET_BAD_INPUT);
}

}  // namespace
}  // namespace trivet::tests
