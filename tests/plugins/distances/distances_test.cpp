#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::DoubleEq;
using ::testing::ElementsAre;

class AllPairs : public OnEachBackend {
 protected:
  static Value distances(const Value& points, const std::string& metric,
                         const std::string& form = "condensed") {
    return run("distances",
               {.inputs = {{"points", points}}, .parameters = {{"metric", {metric}}, {"form", {form}}}})
        .outputs.at("distances");
  }
  static std::vector<double> condensed(const Value& points, const std::string& metric) {
    const Value made = distances(points, metric);
    return {made.cells<double>().begin(), made.cells<double>().end()};
  }
};
TRIVET_ON_EACH_BACKEND(AllPairs);

double plain_distance(const Value& points, Index a, Index b, const std::string& metric) {
  double total = 0;
  for (Index c = 0; c < points.columns; ++c) {
    const double d = std::abs(points(a, c) - points(b, c));
    total = metric == "chebyshev" ? std::max(total, d) : total + (metric == "manhattan" ? d : d * d);
  }
  return metric == "euclidean" ? std::sqrt(total) : total;
}

TEST_P(AllPairs, EqualTheFormulaInBothForms) {
  kernels::Random random(4);
  for (const auto& [rows, columns] : {std::pair<Index, Index>{1, 7}, {2, 7}, {64, 7}, {131, 7}, {71, 101}}) {
    const Index n = rows;
    std::vector<float> numbers(n * columns);
    std::ranges::generate(numbers, [&] { return 100 + random.uniform(); });
    const Value points = matrix(columns, numbers);
    for (const std::string metric : {"euclidean", "manhattan", "chebyshev"}) {
      std::vector<double> square;
      std::vector<double> upper;
      for (Index i = 0; i < n * n; ++i) {
        square.push_back(plain_distance(points, i / n, i % n, metric));
        if (i % n > i / n) upper.push_back(square.back());
      }
      on_each_simd_target([&] {
        EXPECT_TRUE(cells(distances(points, metric, "square")) == square) << metric << n;
        EXPECT_TRUE(condensed(points, metric) == upper) << metric << n;
      });
    }
  }
}

TEST_P(AllPairs, TurnChordsIntoDistances) {
  EXPECT_THAT(condensed(matrix(2, {1, 0, 0, 3, -2, 0}), "cosine"), ElementsAre(DoubleEq(1), 2, DoubleEq(1)));
  EXPECT_THAT(condensed(matrix(2, {0, 0, 90, 0}), "haversine"),
              ElementsAre(DoubleEq(6371.0088 * std::numbers::pi / 2)));
}

Value mixed(const std::vector<double>& numbers, const std::vector<std::string>& words) {
  return Value::table_of(std::ssize(numbers), {number_labels(numbers).table[0], text_labels(words).table[0]});
}

TEST_P(AllPairs, GowerAveragesOverTheColumnsThatBothRowsHave) {
  EXPECT_THAT(condensed(mixed({10, 12, 18, NAN}, {"a", "c", "a", "b"}), "gower"),
              ElementsAre(0.625, 0.5, 1, 0.875, 1, 1));
  EXPECT_THAT(condensed(mixed({5, 5}, {"a", "b"}), "gower"), ElementsAre(0.5));
}

TEST_P(AllPairs, GowerFollowsItsDefinitionOnEveryTarget) {
  constexpr Index kRows = 70;
  kernels::Random random(5);
  std::vector<double> numbers{0, 1};
  std::vector<std::string> words{"a", "b"};
  while (std::ssize(numbers) < kRows) {
    numbers.push_back(random.below(5) == 0 ? NAN : random.uniform());
    words.emplace_back(1, static_cast<char>('a' + random.below(3)));
  }
  std::vector<double> expected;
  for (Index i = 0; i < kRows * kRows; ++i) {
    const double number = std::abs(numbers[i / kRows] - numbers[i % kRows]);
    const double word = words[i / kRows] == words[i % kRows] ? 0 : 1;
    expected.push_back(std::isnan(number) ? word : (number + word) / 2);
  }
  on_each_simd_target(
      [&] { EXPECT_TRUE(cells(distances(mixed(numbers, words), "gower", "square")) == expected); });
}

TEST_P(AllPairs, GowerRefusesRowsThatShareNoColumn) {
  const Error error = error_of([] { condensed(mixed({0, 1, NAN}, {"a", "", "b"}), "gower"); });
  EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
  EXPECT_EQ(error.place().row, 1);
}

}  // namespace
}  // namespace trivet::tests
