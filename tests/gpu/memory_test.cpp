// Every pair finishes on a GPU that has just the memory that the pair declares, and leaves it to others.
#include "tests/gpu/made_up_gpus.hpp"
#include "tests/gpu/requests.hpp"
#include "tests/plugins/eigen/reference.hpp"

namespace trivet::tests {
namespace {

Cloud noise(Index rows, Index columns) { return make_cloud("noise", rows, columns, 1); }

class GpuMemory : public OnMadeUpGpu {
 protected:
  // Expects the CPU's `output` too, if one is named: a full GPU takes other paths, such as small batches.
  static void expect_fit(const std::string& algorithm, const Request& request,
                         const std::string& output = "") {
    const core::AlgorithmPlugin& pair = plugin(algorithm, kEmulator);
    const auto gpu = open({});
    const Index declared = core::estimate(pair, request, kThreads, gpu.get()).device_bytes;
    settings().memory = declared;
    Outcome outcome;
    ASSERT_NO_THROW(outcome = core::run(pair, request, *gpu)) << algorithm << " declared " << declared;
    EXPECT_EQ(counters().used, 0);
    if (output.empty()) return;
    EXPECT_TRUE(cells(outcome.outputs.at(output)) ==
                cells(run_on("serial", algorithm, request).outputs.at(output)));
  }
};

TEST_F(GpuMemory, OfNeighbors) {
  const auto search = [](const Cloud& cloud, const std::string& metric, Index queries, Index k) {
    SCOPED_TRACE(metric + ", " + std::to_string(cloud.columns) + " columns, k = " + std::to_string(k));
    Request request = on_points(cloud, metric, k);
    request.inputs["queries"] = matrix(cloud.columns, make_cloud("noise", queries, cloud.columns, 2).cells);
    expect_fit("neighbors", request, "distances");
  };
  search(noise(66'000, 1), "euclidean", 4000, 10);
  search(noise(33'000, 4), "manhattan", 3000, 30);
  search(noise(33'000, 5), "euclidean", 1500, 3);
  search(noise(9000, 30), "cosine", 600, 3);
  search(make_cloud("far_clusters", 9000, 62, 1), "euclidean", 600, 3);
  search(noise(9000, 33), "chebyshev", 600, 3);
  search(noise(300, 3000), "cosine", 60, 3);
  search(noise(50'000, 3), "euclidean", 3, 20'000);
}

TEST_F(GpuMemory, OfTheOtherSearches) {
  const Cloud cloud = noise(20'000, 2);
  expect_fit("knn", with_labels(on_points(cloud, "euclidean", 7), 3), "labels");
  expect_fit("laplacian", on_points(cloud, "haversine", 7));
  Request linkage = on_points(cloud, "euclidean");
  expect_fit("single-linkage", linkage, "tree");
  linkage.parameters["max_size"] = {Index{9}};
  linkage.parameters["max_diameter"] = {0.05};
  expect_fit("single-linkage", linkage, "labels");
}

TEST_F(GpuMemory, OfSearchesWithinARadius) {
  Request request = on_points(noise(20'000, 2), "euclidean");
  request.parameters["radius"] = {0.03};
  expect_fit("radius-neighbors", request, "pairs");
  expect_fit("dbscan", request, "labels");
  request.parameters["radius"] = {9.0};
  expect_fit("dbscan", request, "labels");
}

TEST_F(GpuMemory, OfKMedoids) {
  expect_fit("kmedoids", on_points(noise(1600, 1), "euclidean", 3), "labels");
  expect_fit("kmedoids", on_points(noise(500, 97), "cosine", 4), "labels");
  expect_fit("kmedoids", on_points(noise(500, 2), "haversine", 60), "labels");
  Request sweep = on_points(noise(700, 49), "manhattan");
  sweep.parameters["k"] = {Index{2}, Index{3}, Index{4}, Index{5}, Index{6}, Index{12}};
  expect_fit("kmedoids", sweep, "sweep");
  const Value given =
      run_on("serial", "distances", on_points(noise(700, 3), "euclidean")).outputs.at("distances");
  expect_fit("kmedoids", {.inputs = {{"distances", given}}, .parameters = {{"k", {Index{3}}}}}, "labels");
}

TEST_F(GpuMemory, OfSilhouettesAndDistances) {
  for (const Index classes : {2, 700})
    expect_fit("silhouette", with_labels(on_points(noise(1500, 3), "euclidean"), classes), "widths");
  expect_fit("silhouette", with_labels(on_points(noise(200, 1001), "cosine"), 2), "widths");
  expect_fit("distances", on_points(noise(900, 3), "euclidean"), "distances");
  expect_fit("distances", on_points(noise(100, 1001), "cosine"), "distances");
}

TEST_F(GpuMemory, OnTheHostCoversThePinnedStagesAndGatheredDistances) {
  const auto beyond_cpu = [](const std::string& algorithm, const Request& request) {
    return core::estimate(plugin(algorithm, kEmulator), request, 1).bytes -
           core::estimate(plugin(algorithm, "serial"), request, 1).bytes;
  };
  EXPECT_EQ(beyond_cpu("distances", on_points(noise(100, 3), "euclidean")), 0);
  EXPECT_EQ(beyond_cpu("distances", on_points(noise(2000, 3), "euclidean")), 8 << 20);
  const Value given = Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 5000);
  EXPECT_GE(beyond_cpu("kmedoids", {.inputs = {{"distances", given}}, .parameters = {{"k", {Index{3}}}}}),
            (8 + 64) << 20);
}

// A loose tolerance saves steps, and takes the same memory.
Request eigen_request(const Value& stiffness, Index k, const std::string& preconditioner) {
  return {.inputs = {{"matrix", stiffness}},
          .parameters = {{"k", {k}}, {"preconditioner", {preconditioner}}, {"tolerance", {1e-2}}}};
}

TEST_F(GpuMemory, OfEigenOn125000Rows) { expect_fit("eigen", eigen_request(poisson(50), 10, "auto")); }

TEST_F(GpuMemory, OfEigenWithEachPreconditionerAndMethod) {
  for (const std::string preconditioner : {"none", "jacobi", "ssor", "amg", "cholesky", "chebyshev"}) {
    SCOPED_TRACE(preconditioner);
    expect_fit("eigen", eigen_request(poisson(14), 4, preconditioner));
    Request solid = eigen_request(random_stiffness(400, 3, 1), 2, preconditioner);
    solid.inputs["mass"] = random_stiffness(400, 3, 2);
    expect_fit("eigen", solid);
    solid.parameters["method"] = {std::string("cg")};
    expect_fit("eigen", solid);
  }
  expect_fit("eigen", eigen_request(poisson(8), 30, "amg"));
}

TEST_F(GpuMemory, GoesBackToOtherLibrariesAndIsReadAfresh) {
  constexpr Index kKept = 32 << 20;
  const auto gpu = open({});
  const Device device(*gpu);
  device.deallocate(device.allocate(2 * kKept));
  EXPECT_EQ(counters().pooled, 2 * kKept);
  EXPECT_EQ(device.trim(), settings().memory);
  EXPECT_EQ(counters().pooled, kKept);
  settings().memory /= 2;  // as if another program took the rest
  EXPECT_EQ(device.trim(), settings().memory);
}

}  // namespace
}  // namespace trivet::tests
