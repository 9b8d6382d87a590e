// Every backend against the plain reference, bit for bit, on seeded inputs that take each path.
#include <gmock/gmock.h>

#include <cmath>

#include "plugins/lib/base/random.hpp"
#include "tests/plugins/kmedoids/reference.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {

std::ostream& operator<<(std::ostream& out, const Clusters& clusters) {
  return out << "medoids " << ::testing::PrintToString(clusters.medoids) << ", loss " << std::hexfloat
             << clusters.loss << ", swaps " << clusters.swaps;
}

namespace {

// Overlapping blobs, with cells that float32 holds.
Cloud blobs(Index rows, Index columns, std::uint64_t seed, const std::string& metric = "euclidean") {
  kernels::Random random(seed);
  std::vector<double> centres(7 * columns);
  for (double& cell : centres) cell = 80 * random.uniform() - 40;
  Cloud cloud{columns, {}, metric};
  for (Index row = 0; row < rows; ++row) {
    const Index blob = random.below(7);
    for (Index c = 0; c < columns; ++c) {
      cloud.cells.push_back(static_cast<float>(centres[blob * columns + c] + 40 * random.uniform() - 20));
    }
  }
  return cloud;
}

// Whole numbers from 1: ties everywhere, and duplicates.
Cloud lattice(Index rows, Index columns, Index side, std::uint64_t seed, const std::string& metric) {
  kernels::Random random(seed);
  Cloud cloud{columns, std::vector<double>(rows * columns), metric};
  for (double& cell : cloud.cells) cell = static_cast<double>(1 + random.below(side));
  return cloud;
}

// Over five decades, and a tenth of them zero.
Cloud weighted(Cloud cloud, std::uint64_t seed) {
  kernels::Random random(seed);
  cloud.weights.resize(cloud.rows());
  for (double& weight : cloud.weights) weight = random.below(10) == 0 ? 0 : std::exp(12 * random.uniform());
  return cloud;
}

Request request_for(const Cloud& cloud, Index k, const std::string& method = "pam") {
  Request request{
      .inputs = {{"points", matrix(cloud.columns, cloud.cells)}},
      .parameters = {{"k", {k}}, {"metric", {cloud.metric}}, {"method", {method}}, {"seed", {Index{5}}}}};
  if (!cloud.weights.empty()) request.inputs["weights"] = column(cloud.weights);
  return request;
}

Clusters clusters_of(const Outcome& outcome) {
  EXPECT_EQ(cells(outcome.outputs.at("centers")), cells(outcome.outputs.at("medoids")));
  return {cells<Index>(outcome.outputs.at("medoids")), cells<Index>(outcome.outputs.at("labels")),
          cells(outcome.outputs.at("distances")), number(outcome, "loss"),
          static_cast<Index>(number(outcome, "swaps"))};
}

class KMedoidsProperty : public OnEachBackend {
 protected:
  static Clusters solve(const Request& request) { return clusters_of(run("kmedoids", request)); }

  static void expect_reference(const Cloud& cloud, Index k, Index memory_bytes = Index{1} << 30) {
    SCOPED_TRACE(cloud.metric + ", " + std::to_string(cloud.rows()) + " x " + std::to_string(cloud.columns) +
                 ", k = " + std::to_string(k));
    const ReferenceMedoids reference(cloud);
    for (const std::string method : {"pam", "fasterpam"}) {
      Request request = request_for(cloud, k, method);
      request.memory_bytes = memory_bytes;
      EXPECT_EQ(solve(request), method == "pam" || k == 1 ? reference.pam(k) : reference.fasterpam(k, 5))
          << method;
    }
  }
};
TRIVET_ON_EACH_BACKEND(KMedoidsProperty);

TEST_P(KMedoidsProperty, EveryMetricWithAndWithoutWeights) {
  std::uint64_t seed = 0;
  for (const std::string metric : {"euclidean", "manhattan", "chebyshev", "cosine", "haversine"}) {
    const Index columns = metric == "haversine" ? 2 : 5;
    expect_reference(blobs(333, columns, ++seed, metric), 6);
    expect_reference(weighted(blobs(290, columns, ++seed, metric), 1), 4);
    expect_reference(blobs(210, columns, ++seed, metric), 1);
  }
}

TEST_P(KMedoidsProperty, TinyInputsWithEveryK) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Cloud cloud = lattice(1 + static_cast<Index>(seed % 11), 1 + static_cast<Index>(seed % 2), 4, seed,
                          seed % 3 == 0 ? "manhattan" : "euclidean");
    if (seed % 4 == 3) cloud.weights = lattice(cloud.rows(), 1, 3, seed + 1, "").cells;
    if (seed % 8 == 7 && cloud.rows() > 1) cloud.weights.back() = 0;
    const ReferenceMedoids reference(cloud);
    for (Index k = 1; k <= cloud.rows(); ++k) {
      EXPECT_EQ(solve(request_for(cloud, k)), reference.pam(k)) << "seed " << seed << ", k = " << k;
    }
  }
}

TEST_P(KMedoidsProperty, TiesAndDuplicates) {
  for (const std::string metric : {"euclidean", "manhattan", "chebyshev"}) {
    expect_reference(lattice(400, 2, 20, 1, metric), 9);
    expect_reference(weighted(lattice(300, 3, 3, 2, metric), 3), 5);
    expect_reference(lattice(260, 9, 2, 3, metric), 30);
  }
}

TEST_P(KMedoidsProperty, WideRowsStoredOrNot) {
  for (const std::string metric : {"euclidean", "cosine", "manhattan"}) {
    expect_reference(blobs(270, 101, 1, metric), 5);
    expect_reference(weighted(blobs(270, 101, 2, metric), 2), 5, 100'000);
  }
  expect_reference(blobs(270, 33, 3), 9);
}

TEST_P(KMedoidsProperty, ManyWideMedoids) {
  expect_reference(lattice(210, 48, 2, 1, "euclidean"), 66);
  // The outlier makes the grid coarse enough to misorder medoids.
  Cloud cloud = blobs(210, 49, 2);
  cloud.cells[0] = 1e5;
  expect_reference(cloud, 48);
}

TEST_P(KMedoidsProperty, ATableThatDoesNotFit) { expect_reference(blobs(600, 3, 4), 12, 1000); }

// The farther the outliers, the coarser the grid: first it misorders the best candidates, then all of them.
TEST_P(KMedoidsProperty, FarOutliers) {
  for (const double far : {1e4, 1e5, 1e6, 4e7}) {
    for (Cloud cloud : {blobs(220, 3, 5), blobs(220, 96, 6), blobs(220, 48, 7, "chebyshev")}) {
      cloud.cells[0] = far;
      cloud.cells[601] = -far;
      expect_reference(cloud, 6);
    }
  }
}

TEST_P(KMedoidsProperty, HugeOffsets) {
  Cloud cloud = blobs(300, 2, 6);
  for (double& cell : cloud.cells) cell = (cell + 1e12) * 0x1p300;
  expect_reference(cloud, 4);
}

TEST_P(KMedoidsProperty, PlacesAllOverTheGlobe) {
  Cloud cloud = lattice(300, 2, 180, 7, "haversine");
  for (std::size_t i = 0; i < cloud.cells.size(); i += 2) {
    cloud.cells[i] -= 90.5;
    cloud.cells[i + 1] = 2 * cloud.cells[i + 1] - 181;
  }
  expect_reference(cloud, 1);
  expect_reference(cloud, 2);
}

TEST_P(KMedoidsProperty, SkipsTilesOutOfReach) {
  for (const std::string metric : {"cosine", "chebyshev"}) expect_reference(blobs(1100, 3, 8, metric), 8);
}

TEST_P(KMedoidsProperty, GivenDistancesInEveryForm) {
  const Cloud cloud = weighted(lattice(330, 3, 9, 9, "manhattan"), 4);
  const ReferenceMedoids reference(cloud);
  const Index n = cloud.rows();
  Value square = Value::distances(TRIVET_SQUARE, TRIVET_FLOAT32, n);
  Value condensed = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, n);
  for (Index i = 0, next = 0; i < n * n; ++i) {
    square.cells<float>()[i] = static_cast<float>(reference.distances()[i]);
    if (i / n < i % n) condensed.cells<double>()[next++] = reference.distances()[i];
  }
  for (const std::string method : {"pam", "fasterpam"}) {
    const Clusters expected = method == "pam" ? reference.pam(7) : reference.fasterpam(7, 5);
    Request request = request_for(cloud, 7, method);
    request.inputs.erase("points");
    for (const Value& distances : {square, condensed}) {
      request.inputs["distances"] = distances;
      for (const Index memory_bytes : {100'000, 100'000'000}) {
        request.memory_bytes = memory_bytes;
        EXPECT_EQ(solve(request), expected) << method;
      }
    }
  }
}

TEST_P(KMedoidsProperty, Float32AndAnyThreadsOrRanks) {
  const Cloud cloud = blobs(700, 96, 10);
  const ReferenceMedoids reference(cloud);
  for (const std::string method : {"pam", "fasterpam"}) {
    const Clusters expected = method == "pam" ? reference.pam(5) : reference.fasterpam(5, 5);
    Request request = request_for(cloud, 5, method);
    request.inputs["points"] =
        matrix(cloud.columns, std::vector<float>(cloud.cells.begin(), cloud.cells.end()));
    EXPECT_EQ(clusters_of(run("kmedoids", request, 1)), expected);
    // Twelve ranks are too many to trade blocks of the stored matrix, and under pam one has no candidates.
    for (const int ranks : {2, 5, 12}) {
      for (const Outcome& outcome : run_on_ranks(ranks, backend(), "kmedoids", request)) {
        EXPECT_EQ(clusters_of(outcome), expected) << method << " on " << ranks << " ranks";
      }
    }
  }
}

TEST_P(KMedoidsProperty, SweepsOnRanksWithLittleMemory) {
  const Cloud cloud = weighted(blobs(620, 3, 13), 5);
  for (const std::string method : {"pam", "fasterpam"}) {
    Request request = request_for(cloud, 0, method);
    request.parameters["k"] = {Index{2}, Index{40}, Index{7}};
    const std::vector<double> expected = cells(run("kmedoids", request).outputs.at("sweep"));
    request.memory_bytes = 1000;
    for (const Outcome& outcome : run_on_ranks(2, backend(), "kmedoids", request))
      EXPECT_EQ(cells(outcome.outputs.at("sweep")), expected) << method;
  }
}

TEST_P(KMedoidsProperty, RestartsKeepTheLeastLoss) {
  for (const std::string method : {"pam", "fasterpam"}) {
    Request request = request_for(lattice(250, 2, 1000, 11, "euclidean"), 25, method);
    std::vector<double> losses;
    for (const Index restarts : {1, 3, 8}) {
      request.parameters["restarts"] = {restarts};
      losses.push_back(solve(request).loss);
    }
    EXPECT_TRUE(std::ranges::is_sorted(losses, std::greater()));
    EXPECT_LT(losses.back(), losses.front()) << method;
  }
}

TEST_P(KMedoidsProperty, ASweepEqualsSeparateRuns) {
  const Cloud cloud = blobs(320, 4, 12);
  for (const std::string method : {"pam", "fasterpam"}) {
    Request request = request_for(cloud, 0, method);
    request.parameters["k"] = {Index{8}, Index{2}, Index{5}, Index{3}};
    const Outcome swept = run("kmedoids", request);
    std::vector<double> expected;
    std::pair<double, Clusters> best{-1, {}};
    for (const Index k : {8, 2, 5, 3}) {
      const Clusters alone = solve(request_for(cloud, k, method));
      const Value labels = number_labels({alone.labels.begin(), alone.labels.end()});
      const double mean = number(
          run("silhouette", {.inputs = {{"points", request.inputs["points"]}, {"labels", labels}}}), "mean");
      expected.insert(expected.end(),
                      {static_cast<double>(k), mean, alone.loss, static_cast<double>(alone.swaps)});
      if (mean > best.first) best = {mean, alone};
    }
    EXPECT_EQ(cells(swept.outputs.at("sweep")), expected);
    EXPECT_EQ(clusters_of(swept), best.second);
    EXPECT_EQ(number(swept, "k"), best.second.medoids.size());
  }
}

TEST(KMedoidsSimd, EveryTargetEqualsTheReference) {
  for (const Cloud& cloud : {blobs(1030, 3, 1), weighted(blobs(230, 97, 2, "cosine"), 1),
                             blobs(230, 2, 3, "haversine"), lattice(230, 50, 5, 4, "manhattan")}) {
    const Clusters expected = ReferenceMedoids(cloud).pam(5);
    on_each_simd_target(
        [&] { EXPECT_EQ(clusters_of(run_on("serial", "kmedoids", request_for(cloud, 5))), expected); });
  }
}

// The GPU orders its candidates, and skips tiles, only at sizes that the reference cannot reach.
class KMedoidsLarge : public KMedoidsProperty {};
INSTANTIATE_TEST_SUITE_P(Backends, KMedoidsLarge, ::testing::Values("cuda", kEmulator),
                         [](const auto& backend) { return backend.param; });

TEST_P(KMedoidsLarge, EqualsTheCpu) {
  const Index rows = backend() == kEmulator ? 1600 : 101'000;  // in proportion to the multiprocessors
  for (const Cloud& cloud :
       {blobs(rows, 3, 1), blobs(rows, 2, 2, "manhattan"), blobs(rows, 34, 3, "cosine")}) {
    const Request request = request_for(cloud, 8);
    EXPECT_EQ(solve(request), clusters_of(run_on("openmp", "kmedoids", request, 16))) << cloud.metric;
  }
}

}  // namespace
}  // namespace trivet::tests
