// Inputs whose answers are known by reasoning or from other programs, and inputs that must be refused.
#include <gmock/gmock.h>

#include <cmath>
#include <fstream>
#include <numeric>

#include "tests/plugins/single_linkage/reference.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

using testing::HasSubstr;
using Numbers = std::vector<double>;
using Parameters = decltype(Request::parameters);

Numbers output(const Outcome& outcome, const char* name) { return cells(outcome.outputs.at(name)); }

Numbers heights(const Value& tree) {
  Numbers result;
  for (Index merge = 0; merge < tree.rows; ++merge) result.push_back(tree(merge, 2));
  return result;
}
Numbers heights(const Outcome& outcome) { return heights(outcome.outputs.at("tree")); }

// A public table of numbers, parted by commas or blanks.
Value read_table(const std::string& name) {
  std::ifstream file(shared_data("expected/" + name));
  Numbers numbers;
  Index rows = 0;
  for (std::string line; std::getline(file, line); ++rows) {
    std::ranges::replace(line, ',', ' ');
    std::istringstream words(line);
    for (double number = 0; words >> number;) numbers.push_back(number);
  }
  if (rows == 0) throw Failure("cannot read " + name);
  return matrix(std::ssize(numbers) / rows, numbers);
}

Outcome cut(const Value& tree, const Parameters& parameters = {}) {
  return run_on("serial", "cut", {.inputs = {{"tree", tree}}, .parameters = parameters});
}

void expect_refused(const std::function<void()>& work, const std::string& cause, const Place& place) {
  const Error error = error_of(work);
  EXPECT_EQ(error.status(), TRIVET_BAD_INPUT);
  EXPECT_THAT(error.what(), HasSubstr(cause));
  EXPECT_EQ(error.place().subject, place.subject);
  EXPECT_EQ(error.place().row, place.row);
  EXPECT_EQ(error.place().column, place.column);
}

class KnownLinkage : public OnEachBackend {
 protected:
  static Outcome link_rows(const Value& points, const Parameters& parameters = {}) {
    return run("single-linkage", {.inputs = {{"points", points}}, .parameters = parameters});
  }
  static Outcome link(const Numbers& line, const Parameters& parameters = {}) {
    return link_rows(matrix(1, line), parameters);
  }
};
TRIVET_ON_EACH_BACKEND(KnownLinkage);

TEST_P(KnownLinkage, SmallTrees) {
  EXPECT_EQ(output(link({0, 1, 3}), "tree"), (Numbers{0, 1, 1, 2, 2, 3, 2, 3}));
  EXPECT_EQ(output(link({0, 0, 0, 5}, {{"min_clusters", {Index{3}}}}), "labels"), (Numbers{0, 0, 1, 2}));
  const Outcome lone = link(Numbers{7});
  EXPECT_EQ(output(lone, "labels"), Numbers{0});
  EXPECT_EQ(lone.outputs.at("tree").rows, 0);
}

TEST_P(KnownLinkage, TheTreeIsWholeUnderMinClustersAlone) {
  Numbers line(40);
  for (int i = 1; i < 40; ++i) line[i] = line[i - 1] + i;
  const Outcome twenty = link(line, {{"min_clusters", {Index{20}}}});
  EXPECT_EQ(number(twenty, "clusters"), 20);
  EXPECT_EQ(twenty.outputs.at("edges").rows, 20);
  EXPECT_EQ(heights(twenty).back(), 39);
  Numbers three(38, 0);
  three.insert(three.end(), {1, 2});
  EXPECT_EQ(output(cut(twenty.outputs.at("tree"), {{"min_clusters", {Index{3}}}}), "labels"), three);
}

TEST_P(KnownLinkage, ASizeLimitLeavesTheSpanningTree) {
  const Parameters pairs{{"max_size", {Index{2}}}};
  EXPECT_EQ(output(link({0, 10, 11, 23}, pairs), "labels"), (Numbers{0, 1, 1, 0}));
  EXPECT_EQ(output(link({0, 0, 0, 1}, pairs), "labels"), (Numbers{0, 0, 1, 1}));
  EXPECT_EQ(heights(link({0, 10, 11, 23}, pairs)), (Numbers{1, 23, kInfinity}));
}

// Runs of 100, 160 and 100 rows lie 15 and 20 apart. The first is the largest cluster for a while, and stops
// searching; the second then grows past half the limit, and must still find it.
TEST_P(KnownLinkage, TwoLargeClustersThatFitFindEachOther) {
  Numbers line;
  for (int i = 0; i < 100; ++i) line.push_back(i);
  for (int i = 0; i < 160; ++i) line.push_back(114 + 10 * i);
  for (int i = 0; i < 100; ++i) line.push_back(1724 + 10 * i);
  Numbers labels(260, 0);
  labels.resize(360, 1);
  EXPECT_EQ(output(link(line, {{"max_size", {Index{300}}}}), "labels"), labels);
}

TEST_P(KnownLinkage, ExtremeValues) {
  EXPECT_EQ(heights(link({1e9, 1e9 + 1})), Numbers{1});
  EXPECT_NEAR(heights(link_rows(matrix(2, Numbers{1. / 64, 0, 0, 1. / 64})))[0], 0.0220970869, 1e-10);
  EXPECT_THAT(heights(link({0, 1e39, 3e39})), testing::Pointwise(testing::DoubleEq(), {1e39, 2e39}));
  expect_refused([] { link({0, 1e200, 3e200}); }, "range", {"points", 1, 0});
  expect_refused([] { link({0, 1e-200, 3e-200}); }, "range", {"points", 1, 0});
}

TEST_P(KnownLinkage, TheTreeIsNotOneOfNearNeighboursAlone) {
  Numbers points{0, 10};
  for (int i = 0; i < 40; ++i) points.insert(points.end(), {-0.5 - 0.001 * i, 0, 0.5 + 0.001 * i, 0});
  const Numbers found = heights(link_rows(matrix(2, points)));
  EXPECT_EQ(found[78], 1);
  EXPECT_NEAR(found[79], 10.01249, 1e-5);
}

TEST_P(KnownLinkage, ALongLine) {
  Numbers line(65537);
  std::iota(line.begin(), line.end(), 0);
  EXPECT_EQ(heights(link(line)), Numbers(65536, 1));
  Numbers tens;
  for (const double place : line) tens.push_back(std::floor(place / 10));
  EXPECT_EQ(output(link(line, {{"max_size", {Index{10}}}}), "labels"), tens);
  EXPECT_EQ(output(link(line, {{"max_diameter", {9.0}}}), "labels"), tens);
}

TEST_P(KnownLinkage, ManyEqualRows) {
  Numbers rows(200000, 1);
  std::fill(rows.begin() + 100000, rows.end(), 2);
  EXPECT_EQ(number(link(rows), "weight"), 1);
  EXPECT_EQ(number(link(rows, {{"max_diameter", {0.5}}}), "clusters"), 2);
  // 33,333 full groups of each value, and the two rows that are left over.
  const Outcome threes = link(rows, {{"max_size", {Index{3}}}});
  EXPECT_EQ(number(threes, "clusters"), 66667);
  EXPECT_EQ(output(threes, "labels").back(), 33333);
}

// Each cloud's rows have all their near neighbours inside it, and only one of them has the shortest way out.
TEST_P(KnownLinkage, FarApartCloudsJoinAtTheirNearestRows) {
  constexpr int kSide = 80;
  Numbers points;
  for (const double offset : {0.0, 1e4, 3e4}) {
    for (int i = 0; i < kSide * kSide; ++i) {
      const std::div_t place = std::div(i, kSide);
      points.insert(points.end(), {offset + place.quot, offset + place.rem});
    }
  }
  const Numbers edges = output(link_rows(matrix(2, points)), "edges");
  const auto diagonal = [](double side) { return std::sqrt(2 * side * side); };
  EXPECT_EQ(Numbers(edges.end() - 6, edges.end()),
            (Numbers{6399, 6400, diagonal(1e4 - 79), 12799, 12800, diagonal(2e4 - 79)}));
}

TEST_P(KnownLinkage, RefusesBadInput) {
  expect_refused([] { link({0, NAN}); }, "finite", {"points", 1, 0});
  expect_refused([] { link({kInfinity, 0}); }, "finite", {"points", 0, 0});
  expect_refused([] { link(Numbers{}); }, "no rows", {"points"});
  expect_refused(
      [] {
        link({0, 1}, {{"min_clusters", {Index{3}}}});
      },
      "2 rows cannot form 3", {"min_clusters"});
  const Value negative = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 2);
  negative.cells<double>()[0] = -1;
  expect_refused(
      [&] {
        run("single-linkage", {.inputs = {{"distances", negative}}});
      },
      "negative", {"distances", 0, 1});
}

TEST_P(KnownLinkage, ReportsProgressAndStops) {
  Numbers line(3000);
  std::iota(line.begin(), line.end(), 0);
  for (const Index size : {5, 3000}) {
    const Request request{.inputs = {{"points", matrix(1, line)}},
                          .parameters = {{"max_size", {size}}},
                          .progress = [](const char* stage, double /*done*/, double total) {
                            return stage != nullptr && std::string(stage) == "merging" && total == 2999;
                          }};
    EXPECT_EQ(error_of([&] { run("single-linkage", request); }).status(), TRIVET_STOPPED);
  }
}

TEST_P(KnownLinkage, SciPysAnswers) {
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const Value cities = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 6);
  std::ranges::copy(cells(read_table("scipy/ytdist.csv")), cities.cells<double>().begin());
  EXPECT_EQ(output(run("single-linkage", {.inputs = {{"distances", cities}}}), "tree"),
            cells(read_table("scipy/linkage_ytdist_single.csv")));

  const Value points = read_table("scipy/Q_X.csv");
  const auto check = [&](const std::string& file, const Parameters& parameters) {
    const Numbers expected = by_first_appearance(cells(read_table("scipy/Q_X_single_" + file + ".csv")));
    EXPECT_EQ(output(link_rows(points, parameters), "labels"), expected) << file;
    EXPECT_EQ(output(cut(link_rows(points).outputs.at("tree"), parameters), "labels"), expected) << file;
  };
  for (const std::string limit : {"0.6", "1.0", "2.0"})
    check("distance_" + limit, {{"max_distance", {std::stod(limit)}}});
  for (const Index count : {1, 4, 8})
    check("maxclust_" + std::to_string(count) + ".0", {{"min_clusters", {count}}});
}

TEST_P(KnownLinkage, GagolewskisPartitions) {
  TRIVET_SKIP_WITHOUT_SHARED_DATA();
  const std::map<std::string, Index> sets{
      {"fcps_atom", 2}, {"fcps_chainlink", 2}, {"other_chameleon_t7_10k", 9},
      {"sipu_a3", 50},  {"sipu_spiral", 3},    {"uci_wdbc", 2}};
  for (const auto& [name, clusters] : sets) {
    const std::string stem = "single-linkage/" + name;
    EXPECT_EQ(output(link_rows(read_table(stem + ".data"), {{"min_clusters", {clusters}}}), "labels"),
              by_first_appearance(cells(read_table(stem + ".k" + std::to_string(clusters) + ".labels"))))
        << name;
  }
}

TEST(Cut, AMergeBelowItsChildWaitsForTheChild) {
  const Value tree = matrix(4, Numbers{0, 1, 5, 2, 2, 3, 4, 3});
  EXPECT_EQ(output(cut(tree, {{"max_distance", {4.5}}}), "labels"), (Numbers{0, 1, 2}));
  EXPECT_EQ(output(cut(tree, {{"max_distance", {5.0}}}), "labels"), (Numbers{0, 0, 0}));
}

TEST(Cut, RefusesACountThatTheTreeCannotGive) {
  const Value tree = matrix(4, Numbers{0, 1, 5, 2, 2, 4, kInfinity, 3, 3, 5, kInfinity, 4});
  for (const Index count : {1, 2})
    expect_refused(
        [&] {
          cut(tree, {{"min_clusters", {count}}});
        },
        "fewer than 3 clusters", {"min_clusters"});
  EXPECT_THAT(cut(tree, {{"min_clusters", {Index{3}}}}).notes, testing::IsEmpty());
  EXPECT_EQ(number(cut(tree, {{"min_clusters", {Index{2}}}, {"max_distance", {4.0}}}), "clusters"), 4);
  const Outcome above = cut(tree, {{"max_distance", {9.0}}});
  EXPECT_EQ(output(above, "labels"), (Numbers{0, 0, 1, 2}));
  EXPECT_THAT(above.notes, testing::ElementsAre(HasSubstr("above the tree's last merge")));
}

TEST(Cut, RefusesWhatIsNotATree) {
  const auto second_merge = [](Numbers merge) {
    merge.insert(merge.begin(), {0, 1, 1, 2});
    return [merge] { cut(matrix(4, merge)); };
  };
  expect_refused(second_merge({2, 4, 2, 3}), "earlier merge", {"tree", 1, 1});
  expect_refused(second_merge({1.5, 3, 2, 3}), "earlier merge", {"tree", 1, 0});
  expect_refused(second_merge({1, 3, 2, 3}), "second time", {"tree", 1, 0});
  expect_refused(second_merge({2, 3, NAN, 3}), "not a height", {"tree", 1, 2});
  expect_refused(second_merge({2, 3, 2, 4}), "not the size", {"tree", 1, 3});
  expect_refused([] { cut(matrix(3, Numbers{0, 1, 1})); }, "four columns", {"tree"});
  expect_refused(
      [] {
        cut(matrix(4, Numbers{0, 1, 1, 2}), {{"min_clusters", {Index{3}}}});
      },
      "cannot form", {"min_clusters"});
}

}  // namespace
}  // namespace trivet::tests
