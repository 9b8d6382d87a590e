// How much work the pairs give the GPU, by the emulator's counts: rechecks, launches and copies.
#include <random>

#include "tests/gpu/made_up_gpus.hpp"
#include "tests/gpu/requests.hpp"

namespace trivet::tests {
namespace {

class GpuWork : public OnMadeUpGpu {
 protected:
  // Expects the CPU's output.
  static emulator::Counters counts_of(const emulator::Settings& gpu, const std::string& algorithm,
                                      const Request& request, const std::string& output) {
    const Outcome outcome = core::run(plugin(algorithm, kEmulator), request, *open(gpu));
    EXPECT_TRUE(cells(outcome.outputs.at(output)) ==
                cells(run_on("serial", algorithm, request).outputs.at(output)));
    return counters();
  }
};

// Unit noise about centres whose every coordinate is drawn with the deviation `apart`.
Cloud clusters(Index columns, Index count, double apart) {
  std::mt19937 random(1);
  std::normal_distribution<double> normal;
  std::vector<double> centres(count * columns);
  for (double& cell : centres) cell = apart * normal(random);
  Cloud cloud{columns, std::vector<double>(4000 * columns)};
  for (std::size_t i = 0; i < cloud.cells.size(); ++i)
    cloud.cells[i] = centres[i % centres.size()] + normal(random);
  return cloud;
}

TEST_F(GpuWork, FarApartClustersNeedNoMoreThanTwiceTheRechecksOfNoise) {
  const auto rechecks = [](const Cloud& cloud) {
    return counts_of({}, "neighbors", on_points(cloud, "euclidean", 10), "indices").rechecks;
  };
  const Index of_noise = rechecks(clusters(70, 1, 0));
  EXPECT_LT(of_noise, 4000 * 4000 / 20);
  for (const auto& [count, apart] : {std::pair{5, 100.0}, {5, 1e7}, {20, 100.0}})
    EXPECT_LT(rechecks(clusters(70, count, apart)), 2 * of_noise)
        << count << " clusters, " << apart << " apart";
}

TEST_F(GpuWork, ASlowGpuGetsShorterLaunches) {
  const emulator::Settings slow{.name = "a GPU all but without float64", .float64_ratio = 50'000};
  const auto expect_shorter = [&](const std::string& algorithm, const Request& request,
                                  const std::string& output) {
    EXPECT_GT(counts_of(slow, algorithm, request, output).launches,
              counts_of({}, algorithm, request, output).launches)
        << algorithm;
  };
  const Cloud cloud = make_cloud("noise", 900, 3, 1);
  expect_shorter("kmedoids", on_points(cloud, "manhattan", 3), "labels");
  expect_shorter("kmedoids", on_points(make_cloud("noise", 800, 48, 1), "manhattan", 2), "labels");
  expect_shorter("silhouette", with_labels(on_points(cloud, "euclidean"), 3), "widths");
  expect_shorter("distances", on_points(cloud, "euclidean"), "distances");
  expect_shorter("neighbors", on_points(make_cloud("noise", 3000, 3, 1), "euclidean", 3), "indices");
}

TEST_F(GpuWork, UnitRowsAreMadeOnTheGpuFromFloat32InPinnedMemory) {
  Cloud cloud = make_cloud("noise", 11'000, 400, 1);
  std::fill_n(cloud.cells.begin(), cloud.columns, 0);
  Request request = on_points(cloud, "cosine", 3);
  request.inputs["points"] = matrix(400, std::vector<float>(cloud.cells.begin(), cloud.cells.end()));
  request.inputs["queries"] = matrix(400, std::vector(cloud.cells.begin(), cloud.cells.begin() + 1200));
  EXPECT_EQ(counts_of({}, "neighbors", request, "distances").pinned_bytes_copied,
            4 * std::ssize(cloud.cells));
}

}  // namespace
}  // namespace trivet::tests
