#include <gmock/gmock.h>

#include <cmath>
#include <numeric>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::ElementsAre;

Outcome score(const Value& predicted, const Value& truth) {
  return run_on("serial", "score", {.inputs = {{"predicted", predicted}, {"truth", truth}}});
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
  EXPECT_THAT(outcome.notes, ElementsAre(::testing::HasSubstr("1 of 7")));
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
