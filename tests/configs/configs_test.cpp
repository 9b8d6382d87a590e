// The example pipelines run as they are, on the real plugins.
#include <cmath>
#include <fstream>
#include <numbers>

#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Configs : public Command {
 protected:
  static std::string config(const std::string& name) {
    return " '" + (source_folder() / "configs" / name).string() + "' ";
  }

  // The number after `lead` in the pipeline's summary.
  [[nodiscard]] static double number_after(const std::string& summary, const std::string& lead) {
    EXPECT_TRUE(holds(summary, lead));
    return std::stod(summary.substr(summary.find(lead) + lead.size()));
  }
};

TEST_F(Configs, EachRunsAndGivesTheSameOnEveryBackend) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_folder() / "configs")) {
    if (entry.path().extension() != ".toml") continue;
    ++count;
    const std::string file = config(entry.path().filename());
    EXPECT_TRUE(holds(trivet("run" + file), "Wrote ")) << file;
    EXPECT_TRUE(holds(trivet("compare" + file), "The backends agree.")) << file;
  }
  EXPECT_GT(count, 0);
}

TEST_F(Configs, TheCommandsInTheReadmeAndTheTutorialRun) {
  std::filesystem::create_directory_symlink(source_folder() / "configs", folder_ / "configs");
  for (const char* page : {"README.md", "docs/tutorial.md"}) {
    int count = 0;
    std::ifstream lines(source_folder() / page);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with("trivet ")) continue;
      ++count;
      trivet(line.substr(line.find(' ')));
    }
    EXPECT_GT(count, 0) << page;
  }
}

TEST_F(Configs, MoreClustersThanRowsIsPlacedAndLeavesEarlierResults) {
  trivet("run" + config("penguins.toml"));
  const std::string earlier = read("labelled.csv");
  EXPECT_TRUE(holds(earlier, "\nAdelie,Torgersen,NA,NA,NA,NA,NA,2007,NA\n"));
  expect_failure("run" + config("penguins.toml") + "--set groups.k=343", 2,
                 {"--set groups.k=343: ", "342", "Left from an earlier run: labelled.csv, medoids.csv"});
  EXPECT_EQ(read("labelled.csv"), earlier);
}

TEST_F(Configs, SegmentsHaveTheFiguresOfR) {
  const std::string summary = trivet("run" + config("segments.toml"));
  EXPECT_NEAR(number_after(summary, "loss "), 34.87988, 1e-5);
  EXPECT_NEAR(number_after(summary, "mean "), 0.5479074, 1e-7);
}

TEST_F(Configs, TheRingsComeApart) {
  for (const char* name : {"limits.toml", "spectral.toml"})
    EXPECT_EQ(number_after(trivet("run" + config(name)), "adjusted_rand "), 1) << name;
}

TEST_F(Configs, TheBarsFirstModeIsAQuarterWave) {
  const double exact = std::pow(std::numbers::pi / 2, 2) * 200e9 / 7800;
  // Linear elements err by (wave number x length)^2 / 12, which is 2e-5 here.
  EXPECT_NEAR(number_after(trivet("run" + config("vibration.toml")), "smallest "), exact, 3e-5 * exact);
}

TEST_F(Configs, TheColumnsBandHoldsItsSecondToFifthMode) {
  EXPECT_EQ(number_after(trivet("run" + config("band.toml")), "counted "), 4);
  const double second = 4 * std::numbers::pi / 2 / 16 * std::sqrt(210e3 / 8);
  EXPECT_NEAR(number_after(read("band.csv"), "\n"), second, 1e-4 * second);
}

TEST_F(Configs, TheColumnBucklesAtEulersLoad) {
  const double euler = std::pow(std::numbers::pi / 4, 2) * 210;
  EXPECT_NEAR(number_after(trivet("run" + config("buckling.toml")), "smallest "), euler, 1e-5 * euler);
}

}  // namespace
}  // namespace trivet::tests
