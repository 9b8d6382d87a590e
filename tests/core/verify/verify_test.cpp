// `trivet verify`, on the built-in plugins and on broken ones.
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Verify : public Command {
 protected:
  // The sanitizers would turn a crash or a refused allocation into a report of their own.
  Ending verify(const std::string& arguments, const std::string& fault = "") const {
    const std::string options = "handle_segv=0:allocator_may_return_null=1";
    return shell("ASAN_OPTIONS=" + options + " TSAN_OPTIONS=" + options + " FAULT=" + fault +
                 " trivet verify --plugin-dir \"$ODD/../faulty\" " + arguments);
  }

  void expect_finding(const std::string& arguments, const std::string& fault, const std::string& line) const {
    const Ending ending = verify(arguments, fault);
    EXPECT_EQ(ending.status, 1) << fault;
    EXPECT_TRUE(holds(ending.out, line)) << fault;
  }
};

TEST_F(Verify, EveryBuiltInPluginPasses) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(build_folder() / "lib/trivet")) {
    if (entry.path().extension() != ".so") continue;
    const Ending ending = verify("'" + entry.path().string() + "'");
    EXPECT_EQ(ending.status, 0) << ending.out << ending.err;
    if (!holds(ending.out, "cuda is unusable here")) {
      EXPECT_TRUE(holds(ending.out, " 0 failed, 0 not checked."));
    }
    ++files;
  }
  EXPECT_GE(files, 30);
}

TEST_F(Verify, ANameMeansEachOfItsFiles) {
  const Ending ending = verify("faulty");
  EXPECT_EQ(ending.status, 0);
  EXPECT_TRUE(holds(ending.out, "faulty.openmp.so\n  symbols        ok\n"));
  EXPECT_TRUE(holds(ending.out, "14 passed, 0 failed, 0 not checked.\n"));
  EXPECT_TRUE(holds(verify("device.faulty").out, "4 passed, 0 failed, 0 not checked.\n"));
}

TEST_F(Verify, ABrokenAlgorithmFailsWithTheReason) {
  const std::vector<std::pair<std::string, std::string>> findings{
      {"load", "declaration    FAILED: it crashed (Aborted)\n1 passed, 1 failed"},
      {"default", "a default is not allowed: factor must be a whole number from 0 to 9; found 10."},
      {"bound", "parameters     FAILED: given points, factor = 9: it crashed (Aborted)"},
      {"estimate", "given points: its estimate is negative"},
      {"write", "given points: it crashed (Segmentation fault)"},
      {"unwritten", "it leaves cell 5 of the output \"first\" unwritten"},
      {"shape", "\"first\" has 121 rows, and points has 120"},
      {"exit", "odd inputs     FAILED: given points, one row: it ended the process, with status 0"},
      {"mute", "odd inputs     FAILED: given points, two rows: it fails without saying why"},
      {"dtype", "odd inputs     FAILED: given points, float32: it crashed (Segmentation fault)"},
      {"strides", "strided: the results differ when the cells lie apart: first by"},
      {"deaf", "cancelling     FAILED: given points, stopped at question 1: it carries on when it is told"},
      {"slow", "s without asking whether to stop"},
      {"state", "repeatability  FAILED: given points: the results differ on a second run: first by"},
      {"race", "agreement      FAILED: given points: the results differ on a loop that runs backwards"}};
  for (const auto& [fault, line] : findings) expect_finding("faulty.serial", fault, line);
  expect_finding("faulty.serial --timeout 1", "hang", "no rows: it gave no answer within 1 s");
  expect_finding("faulty.openmp", "workers", "the results differ on openmp: first by");
  expect_finding("faulty.openmp", "twin", "it and the serial plugin declare \"factor\" differently");
}

TEST_F(Verify, AnIndexOutOfRangeOrOrderFailsItAndIsNeverSaved) {
  write("p.csv", "x\n1\n5\n2\n");
  const std::string run = " trivet breaker --plugin-dir \"$ODD/../faulty\" --points p.csv --save graph=g.mtx";
  const std::vector<std::pair<std::string, std::string>> findings{
      {"column", "\"graph\" holds the column 2 in row 1, outside 0 to 1"},
      {"negative", "\"graph\" holds the column -1 in row 0, outside 0 to 1"},
      {"unsorted", "\"graph\" holds the column 0 after 1 in row 0, where columns must ascend"},
      {"repeated", "\"graph\" holds the column 0 after 0 in row 1"},
      {"offsets", "\"graph\" has row offsets that do not ascend from 0 to its 4 entries"},
      {"entries", "\"graph\" has row offsets that do not ascend from 0 to its 4 entries"},
      {"leaves", "\"tree\" is not a tree of "},
      {"node", "\"tree\" holds the node 1000 in row 0, outside 0 to "},
      {"twice", "\"tree\" merges the node 1 a second time in row 0"},
      {"width", "\"near\" has "},
      {"types", "\"condensed\" is not a table of a condensed tree's five columns"},
      {"parent", "\"condensed\" holds the parent "},
      {"cycle", " twice, or numbers it before its parent"},
      {"code", "\"classes\" holds the text code 2, outside -1 to 1"},
      {"row", "\"rows\" holds -2, outside -1 to "},
      {"center", "\"centers\" holds -1, outside 0 to "},
      {"cluster", "\"clusters\" holds -2, outside -1 to "}};
  for (const auto& [fault, line] : findings) {
    expect_finding("breaker", fault, line);
    const Ending ending = shell("FAULT=" + fault + run);
    EXPECT_EQ(ending.status, 1) << fault;
    EXPECT_TRUE(holds(ending.err, line));
    EXPECT_EQ(files(), std::vector<std::string>{"p.csv"});
  }
  expect_finding("breaker", "foretold", "it makes the output \"graph\" otherwise than its estimate foretold");
  EXPECT_TRUE(holds(verify("breaker").out, "7 passed"));
  EXPECT_EQ(shell(run).status, 0);
}

TEST_F(Verify, AnOutputThatNoEstimateForetoldStillKeepsToTheMemory) {
  write("p.csv", "x\n1\n5\n2\n");
  const Ending ending =
      shell("FAULT=huge trivet breaker --plugin-dir \"$ODD/../faulty\" --points p.csv --memory 1MB");
  EXPECT_EQ(ending.status, 1);
  EXPECT_TRUE(holds(ending.err, "\"near\": at 0 x 3 it needs 12 MB of memory, and 1 MB is left."));
}

TEST_F(Verify, ABrokenDeviceFailsWithTheReason) {
  expect_finding("device.faulty", "skip", "a loop of 1 on 1 thread: it returns with index 0 run 0 times");
  expect_finding("device.faulty", "worker", "it gives a worker number outside its workers");
  expect_finding("device.faulty", "alignment", "allocating 1 byte: the memory is not 64-byte aligned");
}

TEST_F(Verify, ABrokenFileFailsWithTheReason) {
  expect_finding("\"$ODD/../faulty/leaky/faulty.serial.so\"", "", "symbols        FAILED: it also exports ");
  expect_finding("\"$ODD/future.serial.so\"", "", "was built for plugin ABI 2");
  write("text.serial.so", std::string(100, 'x'));
  expect_finding("text.serial.so", "", "symbols        FAILED: it is not a 64-bit shared object");
  shell("head -c 5000 \"$ODD/../faulty/faulty.serial.so\" > faulty.serial.so");
  expect_finding("faulty.serial.so", "", "0 passed, 2 failed");
}

TEST_F(Verify, WhatCannotBeCheckedIsNotCalledPassed) {
  const Ending picky = verify("faulty.serial", "picky");
  EXPECT_TRUE(holds(picky.out, "not checked: it refuses every sample: only primes will do"));
  EXPECT_TRUE(holds(picky.out, "2 passed, 0 failed, 5 not checked."));
  EXPECT_TRUE(holds(verify("device.faulty", "absent").out, "faulty is unusable here: it is unplugged"));
}

TEST_F(Verify, WrongUsageIsRefused) {
  write("plugin.so", "");
  expect_failure("verify", 2, {"PLUGIN is missing"});
  expect_failure("verify kmedoid", 2, {"Did you mean \"kmedoids\"?"});
  expect_failure("verify a.serial.so", 2, {"there is no such file"});
  expect_failure("verify plugin.so", 2, {"is named ALGORITHM.BACKEND.so"});
  expect_failure("verify cut --timeout 0", 2, {"timeout must be a number from"});
}

}  // namespace
}  // namespace trivet::tests
