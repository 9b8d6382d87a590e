// `trivet check` refuses what a run would, wherever shapes tell.
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Check : public Command {
 protected:
  void write_job(int rows, const std::string& steps) const {
    std::string table = "x,y,kind\n";
    for (int row = 0; row < rows; ++row)
      table += std::to_string(row % 97) + ".5," + std::to_string(row % 89) + (row % 2 == 0 ? ",a\n" : ",b\n");
    write("t.csv", table);
    write("job.toml", "inputs.t.path = 't.csv'\nsteps = [\n" + steps + "]\n");
  }

  void expect_sound(const std::string& flags = "") const {
    EXPECT_TRUE(holds(trivet("check job.toml " + flags), "is sound"));
  }

  void expect_as_a_run(const std::string& flags, int status, const std::string& part) const {
    const Ending checked = shell("trivet check job.toml " + flags);
    const Ending run = shell("trivet run job.toml " + flags);
    EXPECT_EQ(checked.status, status) << flags;
    EXPECT_EQ(run.status, status) << flags;
    EXPECT_EQ(checked.err, run.err);
    EXPECT_TRUE(holds(checked.err, part));
  }
};

TEST_F(Check, RefusesAStepThatExceedsTheMemory) {
  write_job(40'000, "{algorithm = 'distances', points = 't', form = 'square'}");
  expect_as_a_run("--memory 4GB", 1, "it needs 12.8 GB");
  expect_as_a_run("--memory 4GB --backend tbb", 1, "it needs 12.8 GB");
  write_job(400, "{algorithm = 'distances', points = 't', form = 'square'}");
  expect_sound("--memory 4MB");
}

TEST_F(Check, ReachesAStepThatFollowsAnother) {
  write_job(40'000,
            "{algorithm = 'scale', points = 't'},"
            "{algorithm = 'distances', points = 'scale.points', form = 'square'}");
  expect_as_a_run("--memory 4GB", 1, "it needs 12.8 GB");
}

TEST_F(Check, RefusesAKAboveTheRowsAtAnyDepth) {
  write_job(30, R"({algorithm = 'scale', points = 't'},
    {algorithm = 'neighbors', points = 'scale.points', queries = 't'},
    {algorithm = 'laplacian', points = 'scale.points', k = 5},
    {algorithm = 'eigen', matrix = 'laplacian.matrix', k = 3},
    {algorithm = 'distances', points = 'eigen.vectors'},
    {algorithm = 'kmedoids', distances = 'distances.distances', k = 2},
    {algorithm = 'knn', points = 't', labels = 'kmedoids.labels', k = 3},
    {algorithm = 'single-linkage', points = 'scale.points'},
    {algorithm = 'cut', tree = 'single-linkage.tree', min_clusters = 2},
    {algorithm = 'silhouette', points = 'scale.points', labels = 'cut.labels'},
    {algorithm = 'score', truth = 't.kind', predicted = 'knn.labels'})");
  expect_sound();
  trivet("run job.toml");
  for (const std::string step : {"neighbors", "laplacian", "eigen", "kmedoids", "knn"})
    expect_as_a_run("--set " + step + ".k=31", 2, "31");
}

TEST_F(Check, RefusesAnOutputThatWillNotBeMade) {
  write_job(30,
            "{algorithm = 'scale', points = 't'}, {algorithm = 'kmedoids', points = 'scale.points', k = 2}");
  expect_as_a_run("--save scale.queries=q.csv", 2, "scale does not make queries");
  expect_as_a_run("--set kmedoids.points=scale.queries", 2, "scale does not make queries");
  expect_as_a_run("--save kmedoids.sweep=s.csv", 2, "kmedoids does not make sweep");
  expect_sound(
      "--save kmedoids.sweep=s.csv --set kmedoids.k=2,3 --set scale.queries=t --save scale.queries=q.csv");
}

TEST_F(Check, RefusesRowsThatWillNotPair) {
  write_job(30,
            "{algorithm = 'kmedoids', points = 't', k = 2}, {algorithm = 'silhouette', points = 'u', labels "
            "= 'kmedoids.labels'}");
  write("u.csv", "x\n1\n7\n2\n");
  write("job.toml", "inputs.u.path = 'u.csv'\n" + read("job.toml"));
  expect_as_a_run("", 2, "must match row for row");
}

}  // namespace
}  // namespace trivet::tests
