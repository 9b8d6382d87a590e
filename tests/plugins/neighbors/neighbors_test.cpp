#include <gmock/gmock.h>

#include <atomic>
#include <cmath>
#include <numeric>

#include "tests/plugins/lib/search/hard_points.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Enough queries that the CUDA engine builds its index.
constexpr Index kSeveral = 70;

Value value_of(const Cloud& cloud, bool float32 = false) {
  if (!float32) return matrix(cloud.columns, cloud.cells);
  return matrix(cloud.columns, std::vector<float>(cloud.cells.begin(), cloud.cells.end()));
}

Request request(const Value& points, const std::optional<Value>& queries, Index k,
                const std::string& metric = "euclidean") {
  Request request{.inputs = {{"points", points}}, .parameters = {{"k", {k}}, {"metric", {metric}}}};
  if (queries) request.inputs["queries"] = *queries;
  return request;
}

Nearest nearest_of(const Outcome& outcome) {
  return {cells<Index>(outcome.outputs.at("indices")), cells(outcome.outputs.at("distances"))};
}

// `found` may go on beyond `expected`.
void expect_begins_with(Nearest found, const Nearest& expected) {
  found.rows.resize(expected.rows.size());
  found.distances.resize(expected.rows.size());
  EXPECT_EQ(found.rows, expected.rows);
  EXPECT_EQ(found.distances, expected.distances);
}

class Neighbors : public OnEachBackend {
 protected:
  // A small search builds no index, unless it was prepared.
  static Nearest search(Request request) {
    const Nearest found = nearest_of(run("neighbors", request));
    request.prepared = core::prepare(plugin("neighbors", backend()), request, device(backend()));
    expect_begins_with(nearest_of(run("neighbors", request)), found);
    return found;
  }
  static void expect_refusal(const Request& request, const std::string& subject, const std::string& cause) {
    const Error error = error_of([&] { search(request); });
    EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
    EXPECT_EQ(error.place().subject, subject);
    EXPECT_THAT(error.what(), HasSubstr(cause));
  }
};
TRIVET_ON_EACH_BACKEND(Neighbors);

TEST_P(Neighbors, EqualBruteForceOnHardClouds) {
  const std::vector<std::string> metrics{"euclidean", "manhattan", "euclidean", "chebyshev", "cosine"};
  std::uint64_t seed = 0;
  for (const std::string& kind : cloud_kinds()) {
    for (const Index columns : {1, 2, 3, 9, 25, 130}) {
      const std::string& metric = metrics[++seed % metrics.size()];
      if (metric == "cosine" && (kind == "line" || kind == "tiny"))
        continue;  // their directions differ only by rounding
      const bool float32 = seed % 4 == 0 && kind != "huge" && kind != "tiny";
      const Index k = std::array<Index, 7>{1, 3, 10, 33, 5, 100, 2}[seed % 7];
      Cloud points = make_cloud(kind, columns > 100 ? 700 : 1800, columns, seed);
      if (float32) points = as_float32(points);
      const Cloud queries = make_cloud(kind, seed % 9 == 0 ? 3 : kSeveral, columns, seed + 1000);
      SCOPED_TRACE(kind + ", " + metric + ", " + std::to_string(columns) + " columns");
      const Value given = value_of(points, float32);
      expect_begins_with(search(request(given, value_of(queries), k, metric)),
                         plain_nearest(metric, points, &queries, k));
      if (k <= 10)
        expect_begins_with(search(request(given, {}, k, metric)),
                           plain_nearest(metric, points, nullptr, k, 30));
    }
  }
}

TEST_P(Neighbors, EqualBruteForceAmongManyRows) {
  for (const auto& [kind, columns] : {std::pair{"noise", 2}, {"uneven", 12}, {"noise", 25}}) {
    const Cloud points = as_float32(make_cloud(kind, 40000, columns, 1));
    const Cloud queries = as_float32(make_cloud(kind, kSeveral, columns, 2));
    expect_begins_with(search(request(value_of(points, true), value_of(queries, true), 10)),
                       plain_nearest("euclidean", points, &queries, 10));
  }
}

// With rows of zeros among the points, the queries, both or neither; in each type and layout.
TEST_P(Neighbors, EqualBruteForceUnderCosine) {
  const auto cloud = [](Index rows, Index columns, bool with_zeros) {
    Cloud made = as_float32(make_cloud("noise", rows, columns, rows));
    for (Index row = 5; with_zeros && row < rows; row += 31)
      std::fill_n(&made.cells[row * columns], columns, 0);
    return made;
  };
  const auto by_columns = [](const Cloud& rows, bool float32) {
    Cloud transposed{rows.rows()};
    for (std::size_t i = 0; i < rows.cells.size(); ++i)
      transposed.cells.push_back(rows[i % rows.rows()][i / rows.rows()]);
    Value value = value_of(transposed, float32);
    std::swap(value.rows, value.columns);
    std::swap(value.row_stride, value.column_stride);
    return value;
  };
  int round = 0;
  for (const Index columns : {3, 4, 8, 13, 100}) {
    for (const int zeros : {0, 1, 2, 3}) {
      const Cloud points = cloud(400, columns, zeros % 2 == 1);
      const Cloud queries = cloud(kSeveral, columns, zeros >= 2);
      const int form = ++round % 5;
      const Value given = form >= 3 ? by_columns(points, form == 3) : value_of(points, form > 0);
      const Index k = round % 3 == 0 ? 300 : 20;
      SCOPED_TRACE(std::to_string(columns) + " columns, zeros " + std::to_string(zeros));
      const Nearest expected = plain_nearest("cosine", points, &queries, k);
      on_each_simd_target([&] {
        expect_begins_with(search(request(given, value_of(queries, round % 2 == 0), k, "cosine")), expected);
      });
      expect_begins_with(search(request(given, {}, k, "cosine")),
                         plain_nearest("cosine", points, nullptr, k, 40));
    }
  }
}

// Scaling a row by a power of two changes no bit of its direction, even where its length leaves float64.
TEST_P(Neighbors, TakeRowsOfAnyLengthUnderCosine) {
  const Cloud points = make_cloud("ties", 60, 9, 1);
  for (const int exponent : {-1070, -900, -230, 300, 1022}) {
    Cloud scaled = points;
    for (Index i = 0; i < 5 * scaled.columns; ++i) scaled.cells[i] = std::ldexp(scaled.cells[i], exponent);
    expect_begins_with(search(request(value_of(scaled), {}, 7, "cosine")),
                       plain_nearest("cosine", points, nullptr, 7, 60));
  }
}

TEST_P(Neighbors, MeasureAQueryWhoseDifferencesUnderflowWhenSquared) {
  const Value queries = matrix(3, {1, 0x3p-700, 0x4p-700, 3, 0, 0x1p-1074});
  EXPECT_THAT(search(request(matrix(3, {3.0, 0, 0, 1, 0, 0}), queries, 2)).distances,
              ElementsAre(0x5p-700, 2, 0x1p-1074, 2));
}

TEST_P(Neighbors, TakeTensOfThousandsOfColumns) {
  const Cloud points = make_cloud("noise", kSeveral, 30001, 1);
  expect_begins_with(search(request(value_of(points), {}, 3)),
                     plain_nearest("euclidean", points, nullptr, 3, 10));
}

TEST_P(Neighbors, TakeEveryRow) {
  for (const Index columns : {2, 8}) {
    const Cloud points = make_cloud("duplicates", 600, columns, 1);
    const Cloud queries = make_cloud("noise", kSeveral, columns, 2);
    expect_begins_with(search(request(value_of(points), value_of(queries), 600)),
                       plain_nearest("euclidean", points, &queries, 600));
    expect_begins_with(search(request(value_of(points), {}, 599)),
                       plain_nearest("euclidean", points, nullptr, 599, 20));
  }
}

TEST_P(Neighbors, FollowTheGlobe) {
  Cloud places = make_cloud("noise", 3000, 2, 1);
  for (std::size_t i = 0; i < places.cells.size(); ++i) places.cells[i] *= i % 2 == 0 ? 60 : 120;
  expect_begins_with(search(request(value_of(places), {}, 4, "haversine")),
                     plain_nearest("haversine", places, nullptr, 4, 100));
}

TEST_P(Neighbors, FindAPlaceHoweverItIsWritten) {
  const Value places = matrix(2, {90.0, 10.0, -90.0, 33.0, 20.0, 180.0, 5.0, 270.0, 7.0, 0.0});
  const Value again = matrix(2, {90.0, -70.0, -90.0, 0.0, 20.0, -180.0, 5.0, -90.0, 7.0, 360.0});
  const Nearest found = search(request(places, again, 1, "haversine"));
  EXPECT_THAT(found.rows, ElementsAre(0, 1, 2, 3, 4));
  EXPECT_THAT(found.distances, ::testing::Each(0));
}

TEST_P(Neighbors, ReadUnnamedQueriesInThePointsOrder) {
  Value places = matrix(2, {10.0, 80.0, 80.0, 10.0});
  places.column_names = {"longitude", "latitude"};
  EXPECT_THAT(search(request(places, matrix(2, {10.0, 80.0}), 1, "haversine")).rows, ElementsAre(0));
}

TEST_P(Neighbors, TellCloseFloat32ValuesApartAloneAndAmongMany) {
  const Value points = matrix<float>(1, {10001, 10000.5, 10000});
  for (const Index count : {1, 200000}) {
    std::vector<float> queries(count, 10000);
    for (Index i = 1; i < count; ++i) queries[i] = static_cast<float>(i);
    expect_begins_with(search(request(points, matrix(1, queries), 3)), {{2, 1, 0}, {0, 0.5, 1}});
  }
}

TEST_P(Neighbors, KeepSmallDistancesBesideLargeValues) {
  EXPECT_THAT(search(request(matrix(1, {1e9, 1e9 + 1}), {}, 1)).distances, ElementsAre(1, 1));
  EXPECT_NEAR(search(request(matrix(2, {1.0 / 64, 0, 0, 1.0 / 64}), {}, 1)).distances[0], 0.0220970869,
              1e-10);
  EXPECT_THAT(search(request(matrix(1, {0, 1e39, 3e39}), {}, 1)).distances,
              ElementsAre(1e39, 1e39, 3e39 - 1e39));
}

TEST_P(Neighbors, BreakTiesByRow) {
  EXPECT_THAT(search(request(matrix(2, {1.0, 0, 0, 1, -1, 0, 0, -1}), matrix(2, {0.0, 0}), 2)).rows,
              ElementsAre(0, 1));
  EXPECT_THAT(search(request(matrix(1, {5.0, 5, 9}), {}, 1)).rows, ElementsAre(1, 0, 0));
}

// Row 0 has the greater sum of squares, 1 + 2^-52, but both roots round to 1.
TEST_P(Neighbors, OrderByTheRoundedDistance) {
  for (const Index columns : {2, 6}) {
    std::vector<double> points(2 * columns);
    points[0] = points[columns] = 1;
    points[1] = 0x1p-26;
    const Nearest found =
        search(request(matrix(columns, points), matrix(columns, std::vector<double>(kSeveral * columns)), 1));
    EXPECT_THAT(found.rows, ::testing::Each(0));
  }
}

TEST_P(Neighbors, MergeMassesOfEqualRows) {
  for (const Index columns : {1, 6}) {
    std::vector<double> points(200000 * columns, 1);
    std::fill(points.begin() + 100000 * columns, points.end(), 2);
    const Nearest found = search(request(matrix(columns, points), {}, 2));
    expect_begins_with(found, {{1, 2, 0, 2, 0, 1, 0, 1}, std::vector<double>(8)});
    EXPECT_THAT(std::vector(found.rows.end() - 2, found.rows.end()), ElementsAre(100000, 100001));
  }
}

TEST_P(Neighbors, TakeALargeK) {
  std::vector<double> line(5000);
  std::iota(line.begin(), line.end(), 0);
  const Nearest expected{{line.begin(), line.begin() + 4096}, {line.begin(), line.begin() + 4096}};
  for (const Index queries : {Index{1}, kSeveral}) {
    expect_begins_with(search(request(matrix(1, line), matrix(1, std::vector<double>(queries)), 4096)),
                       expected);
  }
}

TEST_P(Neighbors, ServeManyRunsFromOnePreparedIndex) {
  const Cloud points = make_cloud("duplicates", 2000, 12, 1);
  const auto prepared =
      core::prepare(plugin("neighbors", backend()), request(value_of(points), {}, 1), device(backend()));
  for (const Index k : {1, 9}) {
    const Cloud queries = make_cloud("noise", 5 * k, 12, k);
    Request again = request(value_of(points), value_of(queries), k);
    again.prepared = prepared;
    expect_begins_with(search(again), plain_nearest("euclidean", points, &queries, k));
  }
}

TEST_P(Neighbors, AreTheSameOnEveryNumberOfRanks) {
  for (const Index rows : {3, 100, 700}) {
    const Request job = request(value_of(make_cloud("noise", rows, 7, 1)), {}, 2, "cosine");
    const Nearest alone = search(job);
    for (const int ranks : {2, 5}) {
      for (const Outcome& outcome : run_on_ranks(ranks, backend(), "neighbors", job))
        expect_begins_with(nearest_of(outcome), alone);
    }
  }
}

TEST_P(Neighbors, StopWhenAsked) {
  Request job = request(value_of(make_cloud("noise", 3000, 7, 1)), {}, 2);
  job.progress = [](const char* stage, double /*done*/, double /*total*/) { return stage != nullptr; };
  EXPECT_EQ(error_of([&] { search(job); }).status(), TRIVET_STOPPED);
}

TEST_P(Neighbors, RefuseBadInputWithItsCause) {
  const Value three = matrix(1, {1.0, 2, 4});
  const Value none = matrix(1, std::vector<double>{});
  expect_refusal(request(three, three, 4), "k", "only 3 rows");
  expect_refusal(request(three, {}, 3), "k", "only 2 others");
  expect_refusal(request(three, {}, 0), "k", "at least 1");
  expect_refusal(request(three, matrix(2, {1.0, 2}), 1), "queries", "have 2 columns, and the points have 1");
  expect_refusal(request(none, three, 1), "points", "no rows");
  expect_refusal(request(three, none, 1), "queries", "no rows");
  expect_refusal(request(matrix(1, {1, std::nan(""), 2}), {}, 1), "points", "not a finite number");
  expect_refusal(request(three, matrix(1, {kInfinity}), 1), "queries", "not a finite number");
  expect_refusal(request(matrix(1, {0, 1e200, 3e200}), {}, 1), "points", "range");
  expect_refusal(request(matrix(1, {0, 1e-200, 3e-200}), {}, 1), "points", "range");
}

}  // namespace
}  // namespace trivet::tests
