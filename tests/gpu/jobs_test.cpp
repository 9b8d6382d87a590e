// Whole jobs through the command: every CUDA pair alone and under mpirun, and steps that the GPU lets down.
#include <fmt/core.h>

#include "plugins/lib/base/random.hpp"
#include "tests/core/cli/command.hpp"
#include "tests/core/cli/mpirun.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

constexpr const char* kEveryPair = R"(
inputs.table.path = "table.csv"
steps = [
  {name = "pam", algorithm = "kmedoids", points = "table", k = [2, 3]},
  {name = "eager", algorithm = "kmedoids", points = "table", k = 3, method = "fasterpam", metric = "manhattan"},
  {algorithm = "silhouette", points = "table", labels = "pam.labels"},
  {algorithm = "neighbors", points = "table", k = 2, metric = "cosine"},
  {algorithm = "knn", points = "table", labels = "table.class", k = 2},
  {name = "free", algorithm = "single-linkage", points = "table"},
  {name = "limited", algorithm = "single-linkage", points = "table", max_size = 9, max_diameter = 12.0},
  {algorithm = "radius-neighbors", points = "table", radius = 3.0},
  {algorithm = "dbscan", points = "table", radius = 4.0, min_samples = 4},
  {algorithm = "distances", points = "table"},
  {algorithm = "laplacian", points = "table", k = 5},
  {name = "amg", algorithm = "eigen", matrix = "laplacian.matrix", k = 3, preconditioner = "amg"},
  {name = "ssor", algorithm = "eigen", matrix = "laplacian.matrix", k = 3, preconditioner = "ssor"},
]
[outputs]
"rows.csv" = ["pam.labels", "eager.labels", "silhouette.widths", "neighbors.indices", "neighbors.distances",
              "knn.probabilities", "limited.labels", "dbscan.labels"]
"pairs.csv" = "radius-neighbors.pairs"
"tree.csv" = "free.tree"
"distances.npy" = "distances.distances"
"graph.mtx" = "laplacian.matrix"
"amg.csv" = "amg.values"
"ssor.csv" = "ssor.values"
)";

class Jobs : public Command {
 protected:
  void write_table(int rows, int columns) const {
    kernels::Random random(5);
    std::string text;
    for (int column = 0; column < columns; ++column) text += fmt::format("x{},", column);
    text += "class\n";
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) text += fmt::format("{},", 1 + random.below(9));
      text += row % 3 == 0 ? "x\n" : "y\n";
    }
    write("table.csv", text);
  }

  static std::string on_emulator() { return fmt::format(" --plugin-dir '{}'", emulator_folder().string()); }
  static bool has_mpi() { return std::filesystem::exists(build_folder() / "lib/trivet/transport.mpi.so"); }
};

class GpuJobs : public Jobs, public ::testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override { skip_without(GetParam()); }

  static std::string plugins() { return GetParam() == kEmulator ? on_emulator() : ""; }

  void expect_as_serial(const std::string& launcher, const std::string& flags) const {
    write_table(400, 6);
    write("job.toml", kEveryPair);
    trivet("run job.toml --backend serial --out cpu");
    const Ending ending =
        shell(launcher + " trivet run job.toml --backend cuda --json --out gpu " + flags + plugins());
    ASSERT_EQ(ending.status, 0) << ending.err;
    EXPECT_FALSE(holds(ending.out, "\"serial\"") || holds(ending.out, "\"openmp\"")) << ending.out;
    for (const std::string file : {"/rows.csv", "/pairs.csv", "/tree.csv", "/distances.npy", "/graph.mtx"})
      EXPECT_TRUE(read("gpu" + file) == read("cpu" + file)) << file;
    for (const std::string file : {"/amg.csv", "/ssor.csv"})
      EXPECT_NEAR(last_number("gpu" + file) / last_number("cpu" + file), 1, 1e-6) << file;
  }

  [[nodiscard]] double last_number(const std::string& file) const {
    const std::string text = read(file);
    return std::stod(text.substr(text.rfind('\n', text.size() - 2)));
  }
};
INSTANTIATE_TEST_SUITE_P(Backends, GpuJobs, ::testing::Values("cuda", kEmulator),
                         [](const auto& backend) { return backend.param; });

TEST_P(GpuJobs, GiveTheFilesOfTheCpu) { expect_as_serial("TRIVET_EMULATED_GPU=sealed=1", ""); }

TEST_P(GpuJobs, GiveThemOnTwoRanks) {
  if (!has_mpi()) GTEST_SKIP() << "built without MPI";
  expect_as_serial(mpirun(2), "--mpi");
}

// The first step opens the GPU, though it does its work on the host. With that cost spent, `auto` prefers an
// H200 for the second.
constexpr const char* kLeftToAuto = R"(
inputs = {table.path = "table.csv", places.path = "places.csv"}
steps = [
  {name = "first", algorithm = "silhouette", points = "places", labels = "places.class", metric = "haversine", backend = "cuda"},
  {algorithm = "silhouette", points = "table", labels = "table.class"},
]
outputs."widths.csv" = "silhouette.widths"
)";

class FailingEmulator : public Jobs {
 protected:
  FailingEmulator() {
    write_table(1500, 100);
    write("places.csv", "latitude,longitude,class\n1,2,x\n3,4,x\n5,7,y\n");
    write("job.toml", kLeftToAuto);
  }

  static std::string step(const std::string& failure, const std::string& flags = "") {
    return fmt::format(
        "env TRIVET_EMULATED_GPU=name=H200,multiprocessors=132,{} trivet run job.toml --threads 1 {}{}",
        failure, flags, on_emulator());
  }
};

TEST_F(FailingEmulator, LeavesAStepOfAutoToTheCpu) {
  ASSERT_EQ(shell(step("seed=1", "--backend serial") + " && mv widths.csv expected.csv").status, 0);
  for (const auto& [failure, cause] : {std::pair{"allocations=2", "H200 has no room for "},
                                       {"launches=1,launch_error=209", "CUDA: no kernel image"}}) {
    const Ending ending = shell(step(failure));
    EXPECT_EQ(ending.status, 0) << ending.err;
    EXPECT_TRUE(holds(ending.out, std::string(", since cuda failed: ") + cause));
    EXPECT_TRUE(read("widths.csv") == read("expected.csv"));
  }
}

TEST_F(FailingEmulator, EndsTheRunIfItWasNamedOrHasFaulted) {
  for (const auto& [line, cause] :
       {std::pair{step("allocations=2", "--backend cuda"), "H200 has no room for "},
        {step("memory=1e6", "--backend cuda"), "on the H200, which has 1 MB free"},
        {step("capability=75,built_for=90", "--backend cuda"), "Build with CUDAARCHS=75"},
        {step("launches=1"), "illegal memory access"}}) {
    const Ending ending = shell(line);
    EXPECT_EQ(ending.status, 1) << line;
    EXPECT_TRUE(holds(ending.err, cause));
    EXPECT_FALSE(std::filesystem::exists(folder_ / "widths.csv"));
  }
}

TEST_F(FailingEmulator, OfOneRankIsPassedOverByAll) {
  if (!has_mpi()) GTEST_SKIP() << "built without MPI";
  const Ending ending = shell(mpirun(2, step("seed=1", "--mpi"), step("memory=1e6", "--mpi")));
  EXPECT_EQ(ending.status, 0) << ending.err;
  EXPECT_TRUE(holds(ending.out, "passed over cuda: "));
}

}  // namespace
}  // namespace trivet::tests
