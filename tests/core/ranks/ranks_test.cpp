// Whole jobs under mpirun, on this machine.
#include <fmt/core.h>

#include <cmath>
#include <csignal>
#include <sstream>

#include "plugins/lib/base/random.hpp"
#include "tests/core/cli/command.hpp"
#include "tests/core/cli/mpirun.hpp"

namespace trivet::tests {
namespace {

constexpr const char* kJob = R"(
inputs.table.path = "table.csv"
steps = [
  {algorithm = "scale", points = "table"},
  {name = "pam", algorithm = "kmedoids", points = "scale.points", k = [2, 3]},
  {name = "eager", algorithm = "kmedoids", points = "table", k = 3, method = "fasterpam", metric = "manhattan"},
  {algorithm = "silhouette", points = "table", labels = "pam.labels"},
  {algorithm = "neighbors", points = "table", k = 2},
  {algorithm = "knn", points = "table", labels = "table.class", k = 2},
  {name = "free", algorithm = "single-linkage", points = "table"},
  {name = "limited", algorithm = "single-linkage", points = "table", max_size = 9, max_diameter = 12.0},
  {algorithm = "laplacian", points = "table", k = 2},
  {algorithm = "probe", matrix = "laplacian.matrix", labels = "knn.labels"},
  {name = "again", algorithm = "knn", points = "table", labels = "probe.labels", k = 1},
  {algorithm = "eigen", matrix = "probe.matrix", k = 3},
]
[outputs]
"rows.csv" = ["pam.labels", "eager.labels", "silhouette.widths", "neighbors.indices", "neighbors.distances",
              "knn.probabilities", "limited.labels", "again.labels"]
"tree.csv" = "free.tree"
"graph.mtx" = "probe.matrix"
"values.csv" = "eigen.values"
)";

int messages(const std::string& err) {
  int count = 0;
  for (auto at = err.find("trivet: "); at != std::string::npos; at = err.find("trivet: ", at + 1)) ++count;
  return count;
}

class Ranks : public Command {
 protected:
  void write_table(int rows) const {
    kernels::Random random(5);
    std::string text = "a,b,c,d,e,f,class\n";
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < 6; ++column) text += fmt::format("{},", random.below(9));
      text += row % 3 == 0 ? "x\n" : "y\n";
    }
    write("table.csv", text);
  }

  void expect_same_values(const std::string& file, const std::string& reference) const {
    std::istringstream found(read(file));
    std::istringstream expected(read(reference));
    std::string header;
    found >> header;
    expected >> header;
    for (int i = 0; i < 3; ++i) {
      double a = NAN;
      double b = NAN;
      ASSERT_TRUE(found >> a && expected >> b);
      EXPECT_NEAR(a, b, 1e-6 * b + 1e-12);
    }
  }

  void expect_as_one_process(int rows, std::initializer_list<std::pair<int, const char*>> jobs) const {
    write_table(rows);
    write("job.toml", kJob);
    trivet("run job.toml --out alone");
    for (const auto& [ranks, backend] : jobs) {
      SCOPED_TRACE(fmt::format("{} ranks on {}", ranks, backend));
      const Ending ending =
          shell(fmt::format("rm -rf shared; {} trivet run job.toml --mpi --json --out shared --backend {}",
                            mpirun(ranks), backend));
      ASSERT_EQ(ending.status, 0) << ending.err;
      EXPECT_TRUE(holds(ending.out, fmt::format("\"ranks\": {},", ranks)));
      EXPECT_EQ(ending.out.find("\"version\""), ending.out.rfind("\"version\""));
      for (const std::string file : {"/rows.csv", "/tree.csv", "/graph.mtx"})
        EXPECT_TRUE(read("shared" + file) == read("alone" + file)) << file;
      expect_same_values("shared/values.csv", "alone/values.csv");
    }
  }

  void expect_one_message(const std::string& line, int status, const std::string& part) const {
    const std::vector<std::string> before = files();
    const Ending ending = shell(line);
    EXPECT_EQ(ending.status, status) << ending.err;
    EXPECT_EQ(messages(ending.err), 1) << ending.err;
    EXPECT_TRUE(holds(ending.err, part));
    EXPECT_EQ(files(), before);
  }

  // Starts two ranks in a step that does not end. Rank R leaves its process number in the file pidR.
  [[nodiscard]] pid_t start_lingering() const {
    write_table(4);
    const pid_t launcher =
        start("exec " + mpirun(2) +
              "sh -c 'echo $$ >pid$OMPI_COMM_WORLD_RANK; "
              "exec trivet probe --mpi --points table.csv --act wait --save parity=out.csv'");
    await_output("lingering");
    return launcher;
  }

  void expect_ended_cleanly(pid_t launcher) const {
    const Ending ending = finish(launcher);
    EXPECT_NE(ending.status, 0);
    EXPECT_LE(messages(ending.err), 1) << ending.err;
    EXPECT_EQ(files(), (std::vector<std::string>{"pid0", "pid1", "table.csv"}));
  }
};

TEST_F(Ranks, TheSummaryCountsThem) {
  write_table(9);
  EXPECT_TRUE(
      holds(shell(mpirun(2) + "trivet kmedoids --points table.csv --k 2 --mpi").out, " in all, on 2 ranks."));
}

TEST_F(Ranks, GiveTheFilesOfOneProcess) {
  expect_as_one_process(700, {{1, "auto"}, {2, "openmp"}, {3, "tbb"}, {5, "auto"}});
}

TEST_F(Ranks, MayOutnumberTheRows) { expect_as_one_process(4, {{5, "serial"}}); }

// Left to itself, the first rank would search in two batches and the second in one.
TEST_F(Ranks, MayDifferInTheirLimitsOfMemory) {
  write_table(2001);
  const std::string job = "knn --points table.csv --labels table.csv:class --k 400 --backend serial ";
  trivet(job + "--save probabilities=alone.csv");
  const std::string rank = "trivet " + job + "--mpi --save probabilities=shared.csv";
  const Ending ending = shell("timeout 60 " + mpirun(2, rank + " --memory 24MB", rank));
  ASSERT_EQ(ending.status, 0) << ending.err;
  EXPECT_TRUE(read("shared.csv") == read("alone.csv"));
}

TEST_F(Ranks, GiveOneMessageForBadInput) {
  write_table(4);
  expect_one_message(mpirun(3) + "trivet kmedoids --mpi --points table.csv --k 9 --save labels=out.csv", 2,
                     "k is 9");
  expect_one_message(mpirun(2) + "trivet kmedoids --mpi --pionts table.csv", 2, "--pionts");
}

// Each process gets the variables that such a launcher sets, and finds no Open MPI job to join.
TEST_F(Ranks, AreRefusedUnderALauncherThatWouldLeaveEachAlone) {
  write_table(4);
  const std::string step =
      " ASAN_OPTIONS=detect_leaks=0 trivet probe --mpi --points table.csv --save parity=out.csv";
  const std::string mpich = "PMI_SIZE=2 PMI_RANK=1 MPI_LOCALNRANKS=2";
  expect_one_message(mpich + step, 2, "started by MPICH's mpiexec");
  expect_one_message(mpich + step, 2, "but Trivet was built with Open MPI v");
  expect_one_message("SLURM_STEP_NUM_TASKS=3" + step, 2, "Slurm's srun (SLURM_STEP_NUM_TASKS=3)");
  EXPECT_EQ(shell("PMI_SIZE=1" + step).status, 0);
  EXPECT_EQ(shell("SLURM_STEP_NUM_TASKS=3 " + mpirun(1) + "env" + step).status, 0);
}

TEST_F(Ranks, ObeyOmpNumThreads) {
  write_table(4);
  EXPECT_TRUE(
      holds(shell("OMP_NUM_THREADS=7 " + mpirun(2) + "trivet probe --mpi --points table.csv --json").out,
            "\"threads\": 7,"));
}

TEST_F(Ranks, AllEndWhenOneFails) {
  write_table(40);
  const std::string step = "trivet kmedoids --mpi --k 2 --save labels=out.csv --points ";
  expect_one_message(mpirun(3, step + "table.csv", step + "absent.csv"), 2, "rank 2: ");
  expect_one_message(mpirun(3) + "trivet probe --mpi --points table.csv --act fail --save parity=out.csv", 1,
                     "as asked");
}

TEST_F(Ranks, AllEndWhenOneIsKilled) {
  const pid_t launcher = start_lingering();
  kill(std::stoi(read("pid1")), SIGKILL);
  expect_ended_cleanly(launcher);
}

TEST_F(Ranks, AllEndAtCtrlC) {
  const pid_t launcher = start_lingering();
  kill(launcher, SIGINT);
  expect_ended_cleanly(launcher);
}

}  // namespace
}  // namespace trivet::tests
