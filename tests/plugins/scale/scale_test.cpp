#include <gmock/gmock.h>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;

Request scaling(const std::string& method, const Value& points) {
  return {.inputs = {{"points", points}}, .parameters = {{"method", {method}}}};
}

std::vector<double> scaled(const std::string& method, const Value& points) {
  return cells(run_on("serial", "scale", scaling(method, points)).outputs.at("points"));
}

// The expected values are scikit-learn's. The second column is constant.
TEST(Scale, EqualsScikitLearn) {
  const std::map<std::string, std::vector<double>> first_point_then_query{
      {"standard", {-0.973328526784575, 0, -1.025755289064345, -1.2977713690461, 1, 0.839254327416282}},
      {"range", {0, 0, 0, -0.125, 1, 0.714285714285714}},
      {"robust", {-0.571428571428571, 0, -0.615384615384615, -0.857142857142857, 1, 0.923076923076923}},
      {"unit",
       {0.14106912317172, 0.987483862202038, -0.07053456158586, 0, 0.970142500145332, 0.242535625036333}},
      {"log", {std::log(2), std::log(8), std::log(0.5), 0, std::log(9), std::log(3)}}};
  for (const auto& [method, expected] : first_point_then_query) {
    Request request = scaling(method, matrix(3, {1, 7, -0.5, 2, 7, 0, 4, 7, 3, 9, 7, 1}));
    request.inputs["queries"] = matrix<Index>(3, {0, 8, 2});
    const Outcome outcome = run_on("serial", "scale", request);
    std::vector<double> found = cells(outcome.outputs.at("points"));
    std::ranges::copy(cells(outcome.outputs.at("queries")), found.begin() + 3);
    found.resize(6);
    EXPECT_THAT(found, Pointwise(DoubleNear(1e-13), expected)) << method;
  }
}

TEST(Scale, TakesExtremeAndConstantColumns) {
  EXPECT_THAT(scaled("standard", matrix(2, {1e200, 1e-200, -1e200, 0})), ElementsAre(1, 1, -1, -1));
  EXPECT_THAT(scaled("standard", matrix(1, {0.1, 0.1, 0.1})), ElementsAre(0, 0, 0));
  EXPECT_THAT(scaled("unit", matrix(2, {0, 0, 0, 1e-300})), ElementsAre(0, 0, 0, 1));
}

TEST(Scale, TakesLogarithmsToTwoPlacesAlikeOnEveryTarget) {
  kernels::Random random(1);
  std::vector<double> numbers{0, 5e-324, -1 + 0x1p-53, std::numeric_limits<double>::max()};
  for (int i = 0; i < 3001; ++i) {
    numbers.push_back(3 * random.uniform() - 0.999);
    numbers.push_back(std::exp(90 * random.uniform() - 45));
    numbers.push_back(-std::exp(-45 * random.uniform()));
  }
  const std::vector<double> found = scaled("log", matrix(1, numbers));
  for (std::size_t i = 0; i < numbers.size(); ++i) {
    const long double exact = std::log1p(static_cast<long double>(numbers[i]));
    ASSERT_LE(std::abs(found[i] - exact), 0x1p-52 * std::abs(exact)) << numbers[i];
  }
  on_each_simd_target([&] { EXPECT_TRUE(scaled("log", matrix(1, numbers)) == found); });
}

TEST(Scale, FindsTheQuartilesOfAnyNumberOfRows) {
  kernels::Random random(3);
  for (const Index rows : {2, 7, 8, 9, 10, 11, 1000, 4003}) {
    for (const Index levels : {5, 1'000'000}) {
      std::vector<double> numbers(rows);
      std::ranges::generate(numbers, [&] { return random.below(levels); });
      const double found = scaled("robust", matrix(1, numbers))[0];
      const double first = numbers[0];
      std::ranges::sort(numbers);
      const auto quartile = [&](Index quarters) {
        const Index place = quarters * (rows - 1);
        return std::lerp(numbers[place / 4], numbers[(place + 3) / 4], static_cast<double>(place % 4) / 4);
      };
      const double spread = quartile(3) - quartile(1);
      EXPECT_EQ(found, (first - quartile(2)) / (spread > 0 ? spread : 1)) << rows;
    }
  }
}

TEST(Scale, NamesTheCellThatHasNoLogarithm) {
  const Error error = error_of([] { scaled("log", matrix(2, {0, 1, 2, -1})); });
  EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
  EXPECT_EQ(error.place().row, 1);
  EXPECT_EQ(error.place().column, 1);
}

TEST(Scale, GivesTheSameBitsOnEveryLoop) {
  kernels::Random random(2);
  std::vector<float> numbers(150'000);
  std::ranges::generate(numbers, [&] { return 1000 + random.uniform(); });
  const Value points = matrix(3, numbers);
  for (const char* backend : {"openmp", "tbb"}) {
    const Outcome outcome =
        core::run(plugin("scale", "serial"), scaling("standard", points), device(backend));
    EXPECT_TRUE(cells(outcome.outputs.at("points")) == scaled("standard", points)) << backend;
  }
}

}  // namespace
}  // namespace trivet::tests
