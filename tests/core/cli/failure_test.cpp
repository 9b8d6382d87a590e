// Whatever goes wrong gives one message and the stated exit status, and costs no file.
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Failures : public Command {
 protected:
  void SetUp() override {
    write("t.csv", "x,y\n1,2\n3,4\n5,6\n");
    write("first.csv", "old\n");
    write("second.csv", "old\n");
    write("job.toml", R"([inputs.t]
path = "t.csv"
[[steps]]
name = "a"
algorithm = "probe"
points = "t"
[[steps]]
name = "b"
algorithm = "probe"
points = "a.points"
[outputs]
"first.csv" = "a.parity"
"second.csv" = "b.parity"
)");
  }

  // The job fails before its first step.
  void expect_refusal(const std::string& flags, int status, const std::vector<std::string>& parts) const {
    const std::vector<std::string> before = files();
    expect_failure("run job.toml " + flags, status, parts);
    EXPECT_EQ(read("first.csv") + read("second.csv"), "old\nold\n");
    EXPECT_EQ(files(), before);
  }

  void expect_only_first_written(const std::string& message) const {
    EXPECT_TRUE(holds(message, "\nWritten by this run: first.csv\nLeft from an earlier run: second.csv\n"));
    expect_files_whole();
  }

  void expect_files_whole() const {
    EXPECT_EQ(read("first.csv") + read("second.csv"), "parity\n0\n1\n0\nold\n");
    EXPECT_EQ(files(), (std::vector<std::string>{"first.csv", "job.toml", "second.csv", "t.csv"}));
  }

  [[nodiscard]] Ending signal_while(const std::string& act, int signal) const {
    const pid_t process = start("exec trivet run job.toml --set b.act=" + act);
    await_output("lingering");
    kill(process, signal);
    return finish(process);
  }
};

TEST_F(Failures, MistakesInALaterStepShowBeforeAnyWork) {
  expect_refusal("--set b.trems=2", 2, {"--set b.trems=2", "Did you mean \"terms\"?"});
  expect_refusal("--set b.terms=two", 2, {"terms must be a whole number from 1 to 100"});
  expect_refusal("--set b.weights=t.yy", 2, {"t.csv has no column \"yy\". Did you mean \"y\"?"});
  expect_refusal("--set t.path=tt.csv", 2, {"there is no file tt.csv. Did you mean \"t.csv\"?"});
  expect_refusal("--save t,b.centers=both.csv", 2, {"t has 3 rows and b.centers has rows of its own"});
  write("t.csv", "x,y\n1,2\n3,NaN\n");
  expect_refusal(
      "--set a.points=t.x --set b.weights=t.y", 2,
      {"t.csv:3: \"y\" is missing (NaN). Set missing = \"drop\"", "Left from an earlier run: first.csv"});
}

TEST_F(Failures, ABrokenPluginIsNamedAndStopsNoOther) {
  write("plugins/broken.serial.so", "not a library");
  write("plugins/probe.tbb.so", "nor this");
  const std::string folders = " --plugin-dir plugins --plugin-dir $ODD";
  expect_refusal("--set b.algorithm=broken" + folders, 2, {"plugins/broken.serial.so: cannot be loaded"});
  expect_refusal("--set b.algorithm=future" + folders, 2, {"future.serial.so: was built for plugin ABI 2"});
  expect_refusal("--set b.algorithm=clash" + folders, 2,
                 {"clash.serial.so", "\"quiet\" belongs to the host"});
  expect_refusal("--backend tbb" + folders, 2, {"plugins/probe.tbb.so: cannot be loaded"});
  EXPECT_TRUE(
      holds(trivet("run job.toml --set b.seconds=0.1" + folders), "passed over plugins/probe.tbb.so"));
  const std::string list = trivet("list" + folders);
  for (const char* part : {"serial openmp toy", "broken.serial.so: cannot", "plugin ABI 2"})
    EXPECT_TRUE(holds(list, part));
}

TEST_F(Failures, ANamedBackendMustBeUsableAndServe) {
  expect_refusal("--backend opnemp", 2, {"--backend", "Did you mean \"openmp\"?"});
  expect_refusal("--backend toy --device 1 --plugin-dir $ODD", 2, {"toy is unusable here", "no device 1"});
  shell("mkdir only && cp $ODD/device.toy.so only");
  expect_refusal("--backend toy --plugin-dir only", 2, {"toy serves no step"});
  expect_refusal("--set b.backend=toy --plugin-dir only", 2, {"there is no probe.toy.so"});
}

TEST_F(Failures, CudaWithNoGpuSaysWhy) {
  if (!std::filesystem::exists(build_folder() / "lib/trivet/device.cuda.so"))
    GTEST_SKIP() << "built without CUDA";
  const Ending ending = shell(
      "mkdir p && cp $ODD/probe.toy.so p/probe.cuda.so && "
      "CUDA_VISIBLE_DEVICES= trivet run job.toml --backend cuda --plugin-dir p");
  EXPECT_EQ(ending.status, 2);
  EXPECT_TRUE(holds(ending.err, "trivet: --backend: the backend cuda is unusable here: no "));
  EXPECT_EQ(read("first.csv"), "old\n");
}

TEST_F(Failures, WorkThatCannotFitIsRefusedWithItsSize) {
  expect_refusal("--set a.bytes=9e15", 1, {"job.toml:3:1: a: it needs 9", "this process can have only"});
  expect_refusal("--set a.bytes=2e6 --memory 1MB", 1, {"it needs 2", "the limit set for the run is 1"});
  expect_refusal("--set a.bytes=2e6 --backend toy --plugin-dir $ODD", 1, {"it needs 2", "on the Toy card"});
  expect_refusal("--memory lots", 2, {"--memory: \"lots\" is not a size"});
}

TEST_F(Failures, AnOutputThatIsAnInputOrCannotBeWrittenIsRefused) {
  shell("ln -s t.csv link.csv && mkdir folder.csv");
  for (const char* file : {"t.csv", "./link.csv"})
    expect_refusal(std::string("--save b.parity=") + file, 2, {"is an input of this run"});
  expect_refusal("--save b.parity=t.csv/under.csv", 2, {"--save b.parity=t.csv/under.csv"});
  expect_refusal("--save b.parity=folder.csv", 2, {"folder.csv"});
  expect_refusal("--save b.parity=result.xlsx", 2, {"End it in .csv"});
  expect_refusal("--save b.parity=p.mtx", 2, {"b.parity is not a sparse matrix"});
  expect_refusal("--save b.matrix=m.csv", 2, {"b.matrix is a sparse matrix"});
  write("kinds.csv", "kind\nu\nv\nu\n");
  expect_failure("probe --points t.csv --act fail --labels kinds.csv --save labels=l.npy", 2, {"is text"});
  expect_refusal("--save b.next=first.csv", 2, {"first.csv would be written twice"});
}

TEST_F(Failures, APipelineCannotWriteOutsideTheOutputFolder) {
  shell("mkdir out elsewhere && ln -s ../elsewhere out/door && ln -s ../elsewhere/new.csv out/dangling.csv");
  const std::string job = read("job.toml");
  for (const std::string& file :
       std::vector<std::string>{"../elsewhere/a.csv", folder_ / "elsewhere/a.csv", "door/a.csv",
                                "dangling.csv", "absent/../door/a.csv"}) {
    write("job.toml", job + '"' + file + "\" = \"b.next\"\n");
    expect_refusal("--out out", 2, {"job.toml:14:1", "outside the output folder"});
  }
  EXPECT_TRUE(std::filesystem::is_empty(folder_ / "elsewhere"));
}

TEST_F(Failures, FinishedStepsFilesSurviveALaterFailure) {
  const Ending ending = shell("trivet run job.toml --set b.act=fail");
  EXPECT_EQ(ending.status, 1);
  EXPECT_TRUE(holds(ending.err, "trivet: job.toml:7:1: b: as asked"));
  expect_only_first_written(ending.err);
}

TEST_F(Failures, AnOutputThatBreaksItsDeclarationOrIsNotMadeIsReported) {
  expect_refusal("--set a.act=stray", 1, {"the plugin's output \"next\" holds 3, outside -1 to 2"});
  expect_failure("run job.toml --set b.points=a.queries", 2, {"a does not make queries"});
}

TEST_F(Failures, SavingAnOutputThatIsNotMadeCostsNoOtherFile) {
  const Ending ending = shell("trivet run job.toml --save a.queries=none.csv --save b.parity=later.csv");
  EXPECT_EQ(ending.status, 2);
  EXPECT_TRUE(holds(ending.err, "a does not make queries"));
  EXPECT_TRUE(std::filesystem::exists(folder_ / "later.csv"));
}

TEST_F(Failures, AWriteThatFailsLeavesTheEarlierFile) {
  std::string rows = "x\n";
  for (int i = 0; i < 5000; ++i) rows += "1\n";
  write("t.csv", rows);
  const Ending ending = shell("ulimit -f 2; trivet run job.toml");
  EXPECT_EQ(ending.status, 1);
  EXPECT_TRUE(holds(ending.err, "Left from an earlier run: first.csv, second.csv"));
  EXPECT_EQ(read("first.csv"), "old\n");
  EXPECT_EQ(files().size(), 4U);
}

TEST_F(Failures, StandardOutputIsNeverLeftFromAnEarlierRun) {
  const Ending ending = shell("trivet probe --points t.csv --act fail --save parity=/dev/stdout");
  EXPECT_EQ(ending.err, "trivet: probe: as asked\n");
}

TEST_F(Failures, CtrlCEndsTheRunWhetherOrNotThePluginListens) {
  for (const char* act : {"wait", "hang"}) {
    const Ending ending = signal_while(act, SIGINT);
    EXPECT_EQ(ending.status, 130);
    EXPECT_TRUE(ending.err.starts_with("trivet: interrupted\n")) << ending.err;
    expect_only_first_written(ending.err);
  }
}

TEST_F(Failures, AKillLeavesOnlyWholeFiles) {
  EXPECT_EQ(signal_while("hang", SIGKILL).status, -SIGKILL);
  expect_files_whole();
}

TEST_F(Failures, ATerminalShowsABarWithTheTimeLeftUntilCtrlC) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_TRUE(terminal >= 0 && grantpt(terminal) == 0 && unlockpt(terminal) == 0);
  const pid_t process =
      start(std::string("exec trivet run job.toml --set b.act=wait 2>") + ptsname(terminal));
  await_output("lingering");
  std::string shown;
  std::array<char, 256> piece{};
  for (ssize_t count = 0;
       !holds(shown, " left") && (count = ::read(terminal, piece.data(), piece.size())) > 0;)
    shown.append(piece.data(), count);
  kill(process, SIGINT);
  EXPECT_EQ(finish(process).status, 130);
  close(terminal);
  EXPECT_TRUE(holds(shown, "b: napping ["));
  EXPECT_TRUE(holds(shown, "%, about "));
}

}  // namespace
}  // namespace trivet::tests
