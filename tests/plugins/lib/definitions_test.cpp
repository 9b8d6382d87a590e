// The definitions that every algorithm shares: exact sums, random draws, metrics and their checks.
#include <gmock/gmock.h>

#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/distance/given_distances.hpp"
#include "plugins/lib/distance/points.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using kernels::ExactSum;
using kernels::Metric;
using kernels::Points;
using ::testing::HasSubstr;

double exact(std::initializer_list<double> terms) {
  ExactSum sum;
  for (const double term : terms) sum += term;
  return sum.rounded();
}

TEST(ExactSum, RoundsOnceToTheNearestEven) {
  EXPECT_EQ(exact({1e300, 1e-300, -1e300}), 1e-300);
  EXPECT_EQ(exact({1, 0x1p-53}), 1);
  EXPECT_EQ(exact({1, 0x1p-53, 0x1p-900}), 1 + 0x1p-52);
  EXPECT_EQ(exact({-1 - 0x1p-52, -0x1p-53}), -1 - 0x1p-51);
  EXPECT_EQ(exact({0x1p-1074, 0x1p-1074, 0x1p-1073}), 0x1p-1072);
  EXPECT_EQ(exact({1.5e308, 1.5e308, -1.5e308}), 1.5e308);
  EXPECT_EQ(exact({}), 0);
}

TEST(ExactSum, EqualsWideIntegerArithmeticAtEveryScale) {
  kernels::Random random(1);
  for (int scale = -1000; scale < 850; scale += 7) {
    __int128_t whole = 0;
    std::array<ExactSum, 2> halves;
    for (int i = 0; i < 100; ++i) {
      const Index mantissa = random.below(Index{1} << 53) - (Index{1} << 52);
      const auto shift = static_cast<int>(random.below(60));
      whole += mantissa * (__int128_t{1} << shift);
      halves.at(i % 2) += std::ldexp(static_cast<double>(mantissa), shift + scale);
    }
    const ExactSum sum = halves[0] + halves[1];
    ASSERT_EQ(sum.rounded(), std::ldexp(static_cast<double>(whole), scale));
    ExactSum more = sum;
    more += 0x1p-1074;
    ASSERT_TRUE(sum < more && sum != more && more - halves[1] > halves[0]);
  }
}

TEST(Random, IsSplitMix64) {
  kernels::Random random(0);
  EXPECT_EQ(random.next(), 0xe220a8397b1dcdaf);
  EXPECT_EQ(random.next(), kernels::Random(0).skip(1).next());
}

double distance(const Value& rows, Metric metric) {
  const core::LentValue lent(rows);
  const Points points(Array(lent.abi()), metric, Device(device("openmp")), "points");
  return distance_from_reduced(points.metric(), points.reduced_distance(0, 1));
}

TEST(Points, FollowEachMetric) {
  const Value rows = matrix(2, {3, 0, 0, 4});
  EXPECT_EQ(distance(rows, Metric::kEuclidean), 5);
  EXPECT_EQ(distance(rows, Metric::kManhattan), 7);
  EXPECT_EQ(distance(rows, Metric::kChebyshev), 4);
  EXPECT_DOUBLE_EQ(distance(rows, Metric::kCosine), 1);
  EXPECT_DOUBLE_EQ(distance(matrix(2, {3e300, 0, 0, 4e-300}), Metric::kCosine), 1);
  EXPECT_NEAR(distance(matrix(2, {0, 10, 0, 100}), Metric::kHaversine), 10007.557, 1e-3);
  EXPECT_EQ(distance(matrix(1, {1e9, 1e9 + 1}), Metric::kEuclidean), 1);
  EXPECT_EQ(distance(matrix(2, {1e-200, 1, 0, 3}), Metric::kEuclidean), 2);
}

TEST(Points, FindLatitudeByName) {
  Value rows = matrix(2, {10, 0, 100, 0});
  EXPECT_THAT(error_of([&] { distance(rows, Metric::kHaversine); }).what(), HasSubstr("not a latitude"));
  rows.column_names = {"Longitude", "Latitude"};
  EXPECT_NEAR(distance(rows, Metric::kHaversine), 10007.557, 1e-3);
}

TEST(Points, NameTheCellThatTheyRefuse) {
  for (const double bad : {std::nan(""), kInfinity, 1e200, 1e-200}) {
    const Error error = error_of([&] { distance(matrix(2, {1, 0, 1, bad}), Metric::kEuclidean); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    EXPECT_EQ(error.place().row, 1);
    EXPECT_EQ(error.place().column, 1);
  }
  EXPECT_EQ(error_of([] { distance(matrix(2, {1, 0, kInfinity, 0}), Metric::kCosine); }).place().row, 1);
}

TEST(Metric, GreatestReducedIsTheLastWithinTheDistance) {
  for (const Metric metric : {Metric::kEuclidean, Metric::kCosine, Metric::kHaversine}) {
    for (const double limit : {0.0, 0.3, 1.7}) {
      const double reduced = kernels::greatest_reduced_within(metric, limit);
      EXPECT_LE(kernels::distance_from_reduced(metric, reduced), limit);
      EXPECT_GT(kernels::distance_from_reduced(metric, std::nextafter(reduced, kInfinity)), limit);
    }
  }
}

TEST(Distances, AreRefusedUnlessSymmetricAndNotNegative) {
  const auto check = [](const std::vector<double>& cells) {
    Value square = matrix(2, cells);
    square.kind = TRIVET_SQUARE;
    kernels::survey_distances(Distances(square.cells_abi()), Device(device("tbb")), "distances");
  };
  EXPECT_NO_THROW(check({0, 1, 1 + 1e-9, 0}));
  EXPECT_THAT(error_of([&] { check({0, -1, -1, 0}); }).what(), HasSubstr("not negative"));
  EXPECT_THAT(error_of([&] { check({0, 1, 2, 0}); }).what(), HasSubstr("mirror"));
  EXPECT_THAT(error_of([&] { check({0, 1, 1, 3}); }).what(), HasSubstr("diagonal"));
}

}  // namespace
}  // namespace trivet::tests
