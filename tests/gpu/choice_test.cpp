// What `auto` chooses, and says, on the GPUs that people own. The inputs are only shapes, and nothing is run.
#include <gmock/gmock.h>

#include "core/run/backend_choice.hpp"
#include "tests/gpu/made_up_gpus.hpp"

namespace trivet::tests {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using ::testing::MatchesRegex;

struct Job {
  std::string algorithm;
  Index rows;
  Index columns;
  std::string metric = "euclidean";
};

// The first two are bound by the tensor cores, and the others by float64.
const Job kMedoids{"kmedoids", 500'000, 25};
const Job kNeighbors{"neighbors", 200'000, 300};
const Job kManhattanMedoids{"kmedoids", 200'000, 25, "manhattan"};
const Job kSilhouette{"silhouette", 200'000, 25};

class AutoOnGpu : public OnMadeUpGpu {
 protected:
  // Beside 16 cores.
  static core::BackendChoice choose(const emulator::Settings& gpu, const Job& job) {
    settings() = gpu;
    Value points = matrix(1, std::vector<float>{0});
    points.rows = job.rows;
    points.columns = job.columns;
    points.row_stride = points.column_stride = 0;
    Request request{.inputs = {{"points", points}}, .parameters = {{"metric", {job.metric}}}};
    if (job.algorithm == "kmedoids") request.parameters["k"] = {Index{10}};
    if (job.algorithm == "silhouette" || job.algorithm == "knn")
      request.inputs["labels"] = number_labels(std::vector<double>(job.rows));
    core::Host host({emulator_folder()});
    const core::StepPlan step{.declaration = &host.catalog().declaration(job.algorithm)};
    return core::on_best_backend({.threads = 16}, step, request, host, {}, core::Runs::kOne,
                                 [](const core::BackendChoice& /*choice*/, const Request& /*complete*/) {});
  }

  static void expect_gpu(const emulator::Settings& gpu, const Job& job) {
    const core::BackendChoice choice = choose(gpu, job);
    EXPECT_EQ(choice.device.backend, "cuda") << job.algorithm << " on the " << gpu.name;
    EXPECT_THAT(choice.notes, IsEmpty());
  }

  static void expect_cpu(const emulator::Settings& gpu, const Job& job, const std::string& reason) {
    const core::BackendChoice choice = choose(gpu, job);
    EXPECT_NE(choice.device.backend, "cuda") << job.algorithm << " on the " << gpu.name;
    EXPECT_THAT(choice.notes, ElementsAre(MatchesRegex("passed over cuda: " + reason)));
  }
};

TEST_F(AutoOnGpu, TakesAnH200ForLargeJobs) {
  for (const Job& job : {kMedoids, kNeighbors, kManhattanMedoids, kSilhouette}) expect_gpu(kH200, job);
  for (const std::string algorithm : {"knn", "laplacian", "single-linkage"})
    expect_gpu(kH200, {algorithm, kNeighbors.rows, kNeighbors.columns});
}

TEST_F(AutoOnGpu, LeavesSmallJobsAndUntriedKernelsOnTheCpu) {
  for (const Job& job :
       {Job{"kmedoids", 1000, 25}, Job{"neighbors", 1000, 300}, Job{"distances", 3000, 10'000}}) {
    const core::BackendChoice choice = choose(kH200, job);
    EXPECT_NE(choice.device.backend, "cuda") << job.algorithm;
    EXPECT_THAT(choice.notes, IsEmpty());
  }
}

TEST_F(AutoOnGpu, TakesAnRtx4090OrAT4OnlyWhereFloat64IsNotTheWork) {
  for (const emulator::Settings& gpu : {kRtx4090, kT4}) {
    expect_gpu(gpu, kNeighbors);
    for (const Job& job : {kManhattanMedoids, kSilhouette})
      expect_cpu(gpu, job, "the " + gpu.name + " would take about [0-9.]+ s, and [a-z]+ [0-9.]+ s.");
  }
  expect_gpu(kRtx4090, kMedoids);
}

TEST_F(AutoOnGpu, PassesOverAGpuThatItHasNoKernelsFor) {
  for (const Job& job : {kMedoids, kNeighbors, kSilhouette}) {
    expect_cpu({.name = "A10", .capability = 86, .built_for = 90}, job,
               "the A10 is sm_86, for which this build has no kernels. Build with CUDAARCHS=86.");
  }
  expect_cpu({.name = "V100", .capability = 70}, kMedoids,
             "the V100 is sm_70, and Trivet's kernels need sm_75 or later.");
}

TEST_F(AutoOnGpu, PassesOverAFullGpu) {
  emulator::Settings full = kH200;
  full.memory = 20'000'000;
  for (const Job& job : {kMedoids, kNeighbors, kSilhouette})
    expect_cpu(full, job, "it needs .* on the H200, which has 20 MB free.");
}

TEST(EstimatesOnGpu, OfNoRowsAreNumbers) {
  const Request empty{.inputs = {{"points", Value::matrix(TRIVET_FLOAT64, 0, 2)}}};
  EXPECT_EQ(core::estimate(plugin("distances", kEmulator), empty, 1).seconds, kInfinity);
}

TEST(AutoWithoutATest, NeverSeesTheEmulator) {
  core::Host host;
  EXPECT_NE(host.catalog().file("device", "cuda").parent_path(), emulator_folder());
  EXPECT_TRUE(host.catalog().file("device", kEmulator).empty());
}

}  // namespace
}  // namespace trivet::tests
