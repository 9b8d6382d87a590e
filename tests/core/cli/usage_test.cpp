// The commands, their flags, and the choice of a backend.
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Usage : public Command {
 protected:
  void SetUp() override {
    write("t.csv", "x,y\n1,2\n3,4\n5,6\n");
    write("job.toml", "inputs.t.path = 't.csv'\n[[steps]]\nalgorithm = 'probe'\npoints = 't'\n");
  }

  [[nodiscard]] std::string backend_chosen(const std::string& flags) const {
    const std::string record = trivet("probe --points t.csv --json --threads 4 --plugin-dir $ODD " + flags);
    const std::string key = R"("backend": ")";
    const std::size_t begin = record.find(key) + key.size();
    return record.substr(begin, record.find('"', begin) - begin);
  }
};

TEST_F(Usage, FlagsComeFromTheDeclaration) {
  const std::string summary = trivet("probe --points t.csv --terms 2,3 --terms=4 --drift-size 0.5 --loud");
  for (const char* line :
       {"probe on serial (", "sum 9, act echo, drift_size 0.5, loud true\n", "A note from C.\n",
        "parity: 2 clusters of 2, 1 rows\n", "centers: rows 0, 1\n", "drift: 1\n"})
    EXPECT_TRUE(holds(summary, line));
  for (const char* flag : {"--no-loud", "--loud false", "--loud --set loud=no"})
    EXPECT_TRUE(holds(trivet(std::string("probe --points t.csv ") + flag), "loud false"));
  EXPECT_EQ(trivet("probe --points t.csv --quiet"), "");
}

TEST_F(Usage, TheSummaryAlwaysSaysWhichColumnsWereUsed) {
  EXPECT_TRUE(holds(trivet("probe --points t.csv --save points=p.npy"), "  points: x, y\n"));
  EXPECT_TRUE(holds(trivet("probe --points p.npy"), "  points: all 2 columns\n"));
}

TEST_F(Usage, WrongUsageNamesTheNearestWord) {
  expect_failure("porbe", 2, {"Did you mean \"probe\"?"});
  expect_failure("chek job.toml", 2, {"Did you mean \"check\"?"});
  expect_failure("probe --pionts t.csv", 2, {"Did you mean \"--points\"?"});
  expect_failure("probe --points --loud", 2, {"--points: it needs a value, and --loud is a flag"});
  expect_failure("probe --points t.csv --quiet=no", 2, {"--quiet: it takes no value"});
  expect_failure("probe t.csv", 2, {"\"t.csv\" belongs to no flag"});
  expect_failure("probe", 2, {"probe needs --points or --distances"});
  expect_failure("probe --points t.csv --tree t.csv", 2, {"only one of"});
  expect_failure("probe --points t.csv --terms", 2, {"--terms"});
  expect_failure("probe --points t.csv --drift-size -1", 2,
                 {"--drift-size: drift_size must be a number, at least 0"});
  expect_failure("probe --points t.csv --threads 0", 2, {"--threads: threads must be"});
  expect_failure("probe --points t.csv --save partiy=p.csv", 2, {"Did you mean \"parity\"?"});
  expect_failure("run", 2, {"FILE is missing"});
  expect_failure("run absent.toml", 2, {"absent.toml: cannot be read"});
  expect_failure("list --plugin-dir absent", 2, {"absent: there is no such plugin folder"});
}

TEST_F(Usage, HelpAndListingsShowWhatIsDeclared) {
  EXPECT_TRUE(holds(trivet("--help"), "probe"));
  EXPECT_TRUE(holds(trivet("run --help"), "--backend NAME"));
  const std::string description = trivet("describe probe");
  EXPECT_TRUE(holds(description, "A parameter (a whole number from 1 to 100, or a list; default 1)"));
  EXPECT_TRUE(holds(description, "(distances, instead of --points)"));
  EXPECT_TRUE(trivet("probe --help").starts_with(description));
  EXPECT_TRUE(holds(trivet("--plugin-dir $ODD devices"), "Toy card"));
}

TEST_F(Usage, TheRecordIsAloneOnStandardOutput) {
  const std::string record = trivet("run job.toml --json --set terms=[5,6] --save probe.next=n.npy");
  EXPECT_TRUE(record.starts_with("{\n") && record.ends_with("\n}\n"));
  for (const char* part :
       {R"("algorithm": "probe")", R"("sum": 11)", R"("loud": false)", R"("rows": 3)", R"("start": )",
        R"("transfer": 0.0)", R"("echoing": )", R"("peak_bytes": )", R"("version": )", R"("n.npy")"})
    EXPECT_TRUE(holds(record, part));
}

TEST_F(Usage, ThePrintedPipelineMakesTheSameFilesFromAnywhere) {
  write("a \"b\".csv", "x;y;k\n1,5;2;u\nNA;4;v\n5;6;w\n");
  const std::string flags =
      "probe --points 'a \"b\".csv' --labels 'a \"b\".csv:k' --missing drop --exclude y --terms 1,2 "
      "--seconds 1 "
      "--loud --backend tbb --threads 2 --save points,labels=r.csv";
  write("other/job.toml", trivet(flags + " --print-pipeline"));
  EXPECT_EQ(read("r.csv"), "");
  EXPECT_TRUE(holds(trivet("run other/job.toml --out other"), "probe on tbb"));
  trivet(flags);
  EXPECT_EQ(read("r.csv"), "x,k\n1.5,u\nNA,NA\n5,w\n");
  EXPECT_EQ(read("other/r.csv"), read("r.csv"));
}

TEST_F(Usage, CheckRunsAndWritesNothing) {
  EXPECT_TRUE(holds(trivet("check job.toml --set act=fail --save parity=new/p.csv"), "job.toml is sound"));
  EXPECT_EQ(files().size(), 2U);
  expect_failure("check job.toml --set points=t.z", 2, {"t.csv has no column \"z\""});
}

TEST_F(Usage, CheckRefusesWhatAnEstimateDoes) {
  write("p.csv", "x\n1\n2\n");
  write("k.toml", "[inputs.p]\npath = 'p.csv'\n[[steps]]\nalgorithm = 'kmedoids'\npoints = 'p'\nk = 3\n");
  expect_failure("check k.toml", 2, {"k.toml:6:5: k is 3, and must lie from 1 to the number of rows, 2"});
  EXPECT_TRUE(holds(trivet("check k.toml --set k=2"), "is sound"));
}

TEST_F(Usage, AutoTakesTheBackendExpectedToFinishFirst) {
  EXPECT_EQ(backend_chosen("--seconds 0.001"), "serial");
  EXPECT_EQ(backend_chosen("--seconds 1"), "openmp");  // 0.25 s, and the toy takes 0.5 s to start
  EXPECT_EQ(backend_chosen("--seconds 4"), "toy");
  EXPECT_EQ(backend_chosen("--seconds 4 --bytes 2e6"), "openmp");  // more than the toy holds
  EXPECT_EQ(backend_chosen("--backend tbb"), "tbb");
  EXPECT_EQ(backend_chosen("--backend tbb --set probe.backend=toy"), "toy");
  EXPECT_EQ(backend_chosen("--seconds inf --backend serial"), "serial");
  expect_failure("probe --points t.csv --seconds inf", 2, {"serial runs it only when named"});
}

// A broken file is reported once it is loaded, which shows what is.
TEST_F(Usage, OnlyWorkLongEnoughLoadsOtherBackends) {
  for (const char* file : {"p/probe.tbb.so", "p/device.cuda.so", "p/probe.cuda.so"}) write(file, "broken");
  const std::string run = "run job.toml --threads 2 --plugin-dir p --set seconds=";
  EXPECT_FALSE(holds(trivet(run + "0.001"), "passed over"));
  EXPECT_TRUE(holds(trivet(run + "0.5"), "probe.tbb.so"));
  EXPECT_FALSE(holds(trivet(run + "0.5"), "cuda"));
  EXPECT_TRUE(holds(trivet(run + "0.7"), "probe.cuda.so"));
  EXPECT_TRUE(holds(trivet("check job.toml --backend cuda --plugin-dir p"), "is sound"));
}

TEST_F(Usage, PluginFilesComeAndGoWithNoRebuildAndNeverFromTheWorkingDirectory) {
  shell("mkdir p && cp $TRIVET_PLUGIN_PATH/probe.serial.so .");
  const std::string run = "TRIVET_PLUGIN_PATH=:p: trivet run job.toml";
  EXPECT_TRUE(holds(shell(run).err, "there is no algorithm \"probe\""));
  EXPECT_EQ(shell("cp probe.serial.so p && " + run).status, 0);
  EXPECT_EQ(shell("rm p/probe.serial.so && " + run).status, 2);
}

TEST_F(Usage, TheHostLinksNoBackend) {
  const std::string libraries = shell("ldd \"$(command -v trivet)\" | cut -d= -f1 | cut -d'(' -f1").out;
  EXPECT_TRUE(holds(libraries, "libtrivet.so"));
  for (const char* name : {"omp", "tbb", "cuda", "mpi", "blas"})
    EXPECT_FALSE(holds(libraries, name)) << libraries;
}

TEST_F(Usage, CompareHoldsEachOutputToItsDeclaredTolerance) {
  const std::string flags = "compare job.toml --threads 2 --set drift_size=";
  EXPECT_TRUE(holds(trivet(flags + "0"), "identical\n"));
  EXPECT_TRUE(holds(trivet(flags + "1e-7"), "within tolerance\n"));
  EXPECT_TRUE(holds(trivet(flags + "1e-7 --json"), R"("agree": true)"));
  const Ending ending = shell("trivet " + flags + "1e-5");
  EXPECT_EQ(ending.status, 1);
  EXPECT_TRUE(holds(ending.out, "DIFFERS: drift by 1e-05 of its magnitude, where 1e-06 is allowed"));
}

}  // namespace
}  // namespace trivet::tests
