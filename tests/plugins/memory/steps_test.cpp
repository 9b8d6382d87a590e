// Each step's peak memory against its estimate and against `--memory`. Those of `eigen` are with its own
// tests.
#include <gtest/gtest.h>

#include <cmath>

#include "plugins/lib/base/random.hpp"
#include "tests/support/backends.hpp"
#include "tests/support/memory/step_memory.hpp"

namespace trivet::tests {
namespace {

using kernels::Random;
using Parameters = decltype(Request::parameters);

// Rows around 40 centres, in the order drawn. The cells lie from 1 to 90, which every metric takes.
template <class T>
Value blobs(Index rows, Index columns, std::uint64_t seed = 1) {
  constexpr Index kCentres = 40;
  Random random(seed);
  std::vector<T> cells(rows * columns);
  for (Index row = 0; row < rows; ++row) {
    Random centre(random.below(kCentres));
    for (Index c = 0; c < columns; ++c)
      cells[row * columns + c] = static_cast<T>(1 + 85 * centre.uniform() + 4 * random.uniform());
  }
  return matrix(columns, cells);
}

Value whole_numbers(Index rows, Index values, std::uint64_t seed = 2) {
  Random random(seed);
  std::vector<double> numbers(rows);
  for (double& number : numbers) number = static_cast<double>(random.below(values));
  return number_labels(numbers);
}

// The same numbers, taken column after column, which a step cannot read in place.
Value by_columns(Value rows) {
  rows.row_stride = 1;
  rows.column_stride = rows.rows;
  return rows;
}

class Memory : public ::testing::Test {
 protected:
  void SetUp() override { TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED(); }

  static MemoryUse check(const std::string& algorithm, const Request& request) {
    testing::Message about;
    for (const auto& [name, value] : request.inputs)
      about << name << " of " << value.rows << " x " << value.columns << "; ";
    for (const auto& [name, values] : request.parameters) about << name << "; ";
    SCOPED_TRACE(about);
    return expect_within_memory(algorithm, request);
  }
};

// For a metric and a float type.
class MemoryOnPoints : public Memory,
                       public ::testing::WithParamInterface<std::tuple<std::string, std::string>> {
 protected:
  static const std::string& metric() { return std::get<0>(GetParam()); }

  static Value points(Index rows, Index columns, std::uint64_t seed = 1) {
    if (metric() == "haversine") columns = 2;
    return std::get<1>(GetParam()) == "float32" ? blobs<float>(rows, columns, seed)
                                                : blobs<double>(rows, columns, seed);
  }
  // In float64 these take 9 MB, more than all else that a search needs.
  static Value wide(std::uint64_t seed = 1) { return points(1500, 768, seed); }
  // Here what a step keeps for each row outweighs its fixed parts.
  static Value tall() { return points(20000, 3); }

  static MemoryUse check(const std::string& algorithm, Request request) {
    request.parameters["metric"] = {metric()};
    return Memory::check(algorithm, request);
  }
  // An estimate that owned up to a float64 copy would pass the other checks.
  static void check_without_copy(const std::string& algorithm, const Request& request) {
    const Index copy_bytes = request.inputs.at("points").cell_count() * Index{sizeof(double)};
    const MemoryUse use = check(algorithm, request);
    if (metric() != "haversine") {
      EXPECT_LT(use.peak, copy_bytes);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(
    Metrics, MemoryOnPoints,
    ::testing::Combine(::testing::Values("euclidean", "manhattan", "chebyshev", "cosine", "haversine"),
                       ::testing::Values("float32", "float64")),
    [](const auto& each) { return std::get<0>(each.param) + "_" + std::get<1>(each.param); });

TEST_P(MemoryOnPoints, Neighbors) {
  check_without_copy("neighbors", {.inputs = {{"points", wide()}}});
  check("neighbors", {.inputs = {{"points", tall()}}});
  check("neighbors", {.inputs = {{"points", points(2000, 32)}}, .parameters = {{"k", {Index{100}}}}});
  check("neighbors", {.inputs = {{"points", points(100, 768)}, {"queries", wide(2)}}});
  check("neighbors", {.inputs = {{"points", by_columns(wide())}, {"queries", points(3, 768)}}});
}

TEST_P(MemoryOnPoints, Knn) {
  check_without_copy("knn", {.inputs = {{"points", wide()}, {"labels", whole_numbers(1500, 5)}}});
  const Request request{.inputs = {{"points", tall()}, {"labels", whole_numbers(20000, 30)}}};
  check("knn", request);
  check("knn", {request.inputs, {{"k", {Index{1}, Index{9}}}, {"task", {"regress"}}}});
}

TEST_P(MemoryOnPoints, Laplacian) {
  check_without_copy("laplacian", {.inputs = {{"points", wide()}}});
  check("laplacian", {.inputs = {{"points", tall()}}});
}

TEST_P(MemoryOnPoints, Distances) {
  check("distances", {.inputs = {{"points", points(300, 768)}}});
  check("distances", {.inputs = {{"points", points(700, 3)}}, .parameters = {{"form", {"condensed"}}}});
}

TEST_P(MemoryOnPoints, SingleLinkage) {
  check_without_copy("single-linkage", {.inputs = {{"points", wide()}}});
  check("single-linkage", {.inputs = {{"points", tall()}}});
  check("single-linkage", {.inputs = {{"points", points(10000, 6)}}});
}

TEST_P(MemoryOnPoints, SingleLinkageUnderLimits) {
  for (const Value& rows : {points(500, 768), points(8000, 3)}) {
    // Half of the rows merge below this height, so a diameter a little above it refuses many merges.
    const Request whole{.inputs = {{"points", rows}}, .parameters = {{"metric", {metric()}}}};
    const double height = run_on("serial", "single-linkage", whole).outputs.at("tree")(rows.rows / 2, 2);
    check("single-linkage", {whole.inputs, {{"max_size", {Index{20}}}}});
    check("single-linkage", {whole.inputs, {{"max_diameter", {(rows.columns > 3 ? 1.04 : 4) * height}}}});
  }
}

TEST_P(MemoryOnPoints, Kmedoids) {
  check("kmedoids", {.inputs = {{"points", points(400, 768)}}, .parameters = {{"k", {Index{3}}}}});
  check("kmedoids", {.inputs = {{"points", points(1500, 3)}}, .parameters = {{"k", {Index{3}}}}});
}

TEST_P(MemoryOnPoints, Silhouette) {
  check("silhouette", {.inputs = {{"points", points(500, 768)}, {"labels", whole_numbers(500, 2)}}});
  check("silhouette", {.inputs = {{"points", points(1200, 3)}, {"labels", whole_numbers(1200, 20)}}});
  check("silhouette", {.inputs = {{"points", points(600, 130)}, {"labels", whole_numbers(600, 400)}}});
}

TEST_F(Memory, Hdbscan) {
  const std::set<std::string> labels{"labels"};
  const Value points = blobs<float>(20000, 3);
  const Parameters smallest{{"min_cluster_size", {Index{2}}}};
  const Outcome saved =
      run_on("serial", "hdbscan", {{{"points", points}}, smallest, {{"tree", "core_distances"}}});
  const Value tree = saved.outputs.at("tree");
  check("hdbscan", {{{"points", points}}, smallest, {{"labels", "tree", "condensed"}}});
  check("hdbscan", {{{"points", blobs<float>(1500, 300)}}, {{"metric", {"cosine"}}}, labels});
  check("hdbscan", {{{"points", blobs<double>(4000, 8)}}, {{"min_samples", {Index{100}}}}, labels});
  check("hdbscan", {{{"tree", tree}}, smallest, labels});
  check("hdbscan", {{{"tree", tree}}, {{"min_cluster_size", {Index{1000}}}}, labels});
  check("hdbscan", {{{"tree", tree},
                     {"points", points},
                     {"core_distances", saved.outputs.at("core_distances")},
                     {"queries", blobs<float>(30000, 3, 2)}},
                    {{"min_samples", {Index{2}}}},
                    {{"predicted"}}});
}

TEST_F(Memory, Linkage) {
  for (const char* method : {"ward", "average", "complete"}) {
    check("linkage", {{{"points", blobs<float>(4000, 3)}}, {{"method", {method}}}});
    check("linkage", {{{"points", blobs<double>(1000, 120)}}, {{"method", {method}}}});
  }
  check("linkage", {{{"points", blobs<float>(2000, 12)}}, {{"method", {"average"}}, {"metric", {"cosine"}}}});
}

TEST_F(Memory, KmedoidsByMethodAndNumberOfMedoids) {
  const Request request{.inputs = {{"points", blobs<float>(1000, 100)}}};
  check("kmedoids", {request.inputs, {{"k", {Index{60}}}}});
  check("kmedoids",
        {request.inputs, {{"k", {Index{200}}}, {"method", {"fasterpam"}}, {"restarts", {Index{2}}}}});
  check("kmedoids",
        {request.inputs, {{"k", {Index{2}, Index{3}, Index{5}, Index{8}, Index{13}, Index{21}}}}});
  check("kmedoids", {{{"points", by_columns(blobs<float>(400, 768))}}, {{"k", {Index{2}}}}});
}

// The stored matrix, of two bytes a pair, comes to fit somewhere among these limits.
TEST_F(Memory, KmedoidsTakesOnlyWhatIsSpare) {
  const Request request{.inputs = {{"points", blobs<float>(1500, 100)}}, .parameters = {{"k", {Index{20}}}}};
  const MemoryUse least = check("kmedoids", request);
  Index peak = 0;
  for (Index limit = least.need; limit < 6 * least.need; limit += limit / 4)
    peak = expect_within_limit("kmedoids", request, limit, 1);
  EXPECT_GT(peak, 2 * 1500 * 1500);
}

// One far row makes the grid so coarse that every candidate needs float64 bounds.
TEST_F(Memory, KmedoidsWithAnOutlier) {
  const Value points = blobs<float>(800, 90);
  points.cells<float>()[0] = 1e9;
  check("kmedoids", {.inputs = {{"points", points}}, .parameters = {{"k", {Index{50}}}}});
}

TEST_F(Memory, GivenDistances) {
  constexpr Index kRows = 1000;
  const Value square = run_on("serial", "distances", {.inputs = {{"points", blobs<double>(kRows, 3)}}})
                           .outputs.at("distances");
  const Value condensed = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT32, kRows);
  for (Index a = 0, cell = 0; a < kRows; ++a) {
    for (Index b = a + 1; b < kRows; ++b) condensed.cells<float>()[cell++] = static_cast<float>(square(a, b));
  }
  for (const Value& distances : {square, condensed}) {
    const Request request{.inputs = {{"distances", distances}}};
    for (const Parameters& limits : {Parameters{}, {{"max_size", {Index{9}}}}, {{"max_diameter", {2.0}}}})
      check("single-linkage", {request.inputs, limits});
    check("kmedoids", {request.inputs, {{"k", {Index{5}}}}});
    check("silhouette", {.inputs = {{"distances", distances}, {"labels", whole_numbers(kRows, 7)}}});
  }
}

// Every listed pair lies within the first round's horizon. The search of given distances takes no memory,
// which could hide that of the merging.
TEST_F(Memory, SingleLinkageWhereAllDistancesTie) {
  const Value ones = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT32, 1500);
  std::ranges::fill(ones.cells<float>(), 1);
  check("single-linkage", {.inputs = {{"distances", ones}}});
  check("single-linkage", {.inputs = {{"distances", ones}}, .parameters = {{"max_size", {Index{300}}}}});
}

// A point has more equal rows than a cluster may hold, so a later row must stand for it in the search.
TEST_F(Memory, SingleLinkageOfRepeatedRows) {
  const Value points = blobs<double>(1000, 768);
  for (const Index copy : {1, 2})
    std::copy_n(points.cells<double>().begin(), 768, points.cells<double>().begin() + copy * 768);
  check("single-linkage", {.inputs = {{"points", points}}, .parameters = {{"max_size", {Index{2}}}}});
}

// Sentence embeddings, of 154 MB. The estimate reads only their shape.
TEST_F(Memory, SearchesOfEmbeddingsNeedLessThanTheirRows) {
  constexpr Index kRows = 100'000;
  const Value rows = Value::matrix(TRIVET_FLOAT32, kRows, 384);
  for (const std::string algorithm : {"neighbors", "knn", "single-linkage", "laplacian"}) {
    Request request{{{"points", rows}}, {{"metric", {"cosine"}}}};
    if (algorithm == "knn") request.inputs["labels"] = whole_numbers(kRows, 10);
    EXPECT_LT(core::estimate(plugin(algorithm, "serial"), request, 32).bytes, 160'000'000) << algorithm;
  }
}

// Here what the tiles keep for each row outweighs a worker's parts.
TEST_F(Memory, NeighborsInTiles) {
  check("neighbors", {{{"points", blobs<float>(20000, 100)}}, {{"metric", {"cosine"}}, {"k", {Index{1}}}}});
}

TEST_F(Memory, KnnWithEmptyLabels) {
  std::vector<double> labels(1500, 1);
  std::fill_n(labels.begin(), 300, NAN);
  check("knn",
        {{{"points", blobs<float>(1500, 768)}, {"labels", number_labels(labels)}}, {{"metric", {"cosine"}}}});
}

TEST_F(Memory, Cut) {
  const Request request{.inputs = {{"points", blobs<float>(30000, 2)}}};
  const Value tree = run_on("serial", "single-linkage", request).outputs.at("tree");
  check("cut", {.inputs = {{"tree", tree}}, .parameters = {{"min_clusters", {Index{10}}}}});
}

TEST_F(Memory, Gower) {
  std::vector<core::TableColumn> columns;
  for (int c = 0; c < 200; ++c) {
    columns.push_back(whole_numbers(400, 1000, c).table.front());
    columns.back().name = "x" + std::to_string(c);
  }
  check("distances", {{{"points", Value::table_of(400, columns)}}, {{"metric", {"gower"}}}});
}

TEST_F(Memory, LaplacianOfAGraph) {
  constexpr std::int32_t kNodes = 30000;
  const Value ring = Value::sparse(kNodes, kNodes, Index{2} * kNodes);
  const Sparse cells(ring.cells_abi());
  std::ranges::fill(cells.values, 1);
  for (Index node = 0; node <= kNodes; ++node) cells.row_offsets[node] = 2 * node;
  for (std::int32_t node = 0; node < kNodes; ++node) {
    const auto [low, high] = std::minmax({(node + 1) % kNodes, (node + kNodes - 1) % kNodes});
    std::ranges::copy(std::array{low, high}, &cells.column_indices[cells.row_offsets[node]]);
  }
  check("laplacian", {.inputs = {{"adjacency", ring}}});
}

TEST_F(Memory, Scale) {
  for (const Value& points : {blobs<float>(50000, 2), blobs<double>(2000, 100), blobs<float>(3, 50000)}) {
    for (const std::string method : {"standard", "range", "robust", "log", "unit"})
      check("scale", {.inputs = {{"points", points}}, .parameters = {{"method", {method}}}});
    check("scale", {.inputs = {{"points", points}, {"queries", points}}});
  }
}

TEST_F(Memory, Score) {
  constexpr Index kRows = 20000;
  // The second has a large confusion table, and in the last nearly every row is a class of its own.
  for (const Index classes : {Index{3}, Index{900}, 100 * kRows}) {
    for (const std::string task : {"auto", "classify", "cluster", "regress"}) {
      check("score", {.inputs = {{"predicted", whole_numbers(kRows, classes, 1)},
                                 {"truth", whole_numbers(kRows, classes, 2)}},
                      .parameters = {{"task", {task}}}});
    }
  }
}

}  // namespace
}  // namespace trivet::tests
