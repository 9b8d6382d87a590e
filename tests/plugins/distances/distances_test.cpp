#include <gmock/gmock.h>

#include <cmath>
#include <numbers>

#include "plugins/kernels/random.hpp"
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
  for (const Index n : {1, 2, 64, 131}) {
    std::vector<float> numbers(n * 7);
    std::ranges::generate(numbers, [&] { return 100 + random.uniform(); });
    const Value points = matrix(7, numbers);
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

TEST_P(AllPairs, GowerRefusesRowsThatShareNoColumn) {
  const Error error = error_of([] { condensed(mixed({0, 1, NAN}, {"a", "", "b"}), "gower"); });
  EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
  EXPECT_EQ(error.place().row, 1);
}

}  // namespace
}  // namespace trivet::tests
