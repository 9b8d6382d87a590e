// Matrices as bare triplets, whose size and numbering follow from a step's other matrices.
#include <fmt/core.h>

#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

// A chain of four springs. It has more lines than a square table of five columns.
const std::string kUpper = "1 1 2\n1 2 -1\n2 2 2\n2 3 -1\n3 3 2\n3 4 -1\n4 4 1.5\n";
const std::string kFromZero = "0 0 2\n1 0 -1\n1 1 2\n2 1 -1\n2 2 2\n3 2 -1\n3 3 1.5\n";
const std::string kByNodes =
    "7,1, 7,1, 2\n7,2, 7,1, -1\n7,2, 7,2, 2\n30,1, 7,2, -1\n30,1, 30,1, 2\n30,1, 30,6, -1\n30,6, 30,6, 1.5\n";
const std::string kChain = "symmetric\n4 4 7\n1 1 2\n2 1 -1\n2 2 2\n3 2 -1\n3 3 2\n4 3 -1\n4 4 1.5\n";
const std::string kBanner = "%%MatrixMarket matrix coordinate real ";

class Triplets : public Command {
 protected:
  std::string matrix_of(const std::string& text, const std::string& flags = "") const {
    write("k", text);
    trivet("probe --matrix k --save matrix=k.mtx" + flags);
    return read("k.mtx").substr(kBanner.size());
  }

  // The mass as `eigen` gets it, or the message. It is saved before the solve, which need not succeed.
  std::string mass_of(const std::string& stiffness, const std::string& mass) const {
    write("k", stiffness);
    write("m", mass);
    write("job.toml", R"(
      inputs = {k = {path = "k"}, m = {path = "m"}}
      steps = [{algorithm = "probe", matrix = "m"}, {algorithm = "eigen", matrix = "k", mass = "m"}]
      outputs = {"m.mtx" = "probe.matrix"})");
    const Ending ending = shell("rm -f m.mtx; trivet run job.toml --backend serial");
    return read("m.mtx").empty() ? ending.err : read("m.mtx").substr(kBanner.size());
  }
};

TEST_F(Triplets, EveryFormGivesTheSameMatrix) {
  const std::string as_fortran_writes =
      "% K\r\n1,1,0.1D+01\r\n1,1,1\r\n2,1,-1\r\n\r\n2,2,2\r\n3,2,-1\r\n3,3,2\r\n4,3,-1\r\n4.0,4e0,+1.5\r\n";
  const std::string negative_nodes =
      "-2,1, -2,1, 2\n-2,1, -1,1, -1\n-1,1, -1,1, 2\n1,1, -1,1, -1\n1,1, 1,1, 2\n1,2, 1,1, -1\n"
      "1,2, 1,2, 1.5\n";
  for (const std::string& text : std::vector<std::string>{
           kUpper, kFromZero, kByNodes, kUpper + "2 1 -1\n3 2 -1\n4 3 -1", as_fortran_writes, negative_nodes,
           "Stiffness\nvalue;col;row\n2;1;1\n-1;1;2\n;;\n2;2;2\n-1;2;3\n2;3;3\n-1;3;4\n1,5;4;4\n",
           "0,1,2\n0,0,2.0\n1,0,-1.0\n1,1,2.0\n2,1,-1.0\n2,2,2.0\n3,2,-1.0\n3,3,1.5\n"}) {
    EXPECT_EQ(matrix_of(text), kChain) << text;
  }
  const std::string two = "symmetric\n2 2 3\n1 1 2\n2 1 -1\n2 2 2\n";
  EXPECT_EQ(matrix_of("1,1, 1,1, 2.0e+00\n2,1, 1,1, -1.0e+00\n2,1, 2,1, 2.0e+00\n"), two);
  EXPECT_EQ(matrix_of("1 1 2\n1 2 -1\n2 2 2\n"), two);
  EXPECT_EQ(matrix_of("1 1  2.5000000000000e+00\n"), "symmetric\n1 1 1\n1 1 2.5\n");
  EXPECT_EQ(matrix_of("2 1 0\n1 2 0\n0 0 1\n"), "symmetric\n3 3 4\n1 1 2\n2 1 1\n2 2 2\n3 3 1\n");
}

TEST_F(Triplets, DoubtIsAQuestionThatAnOptionAnswers) {
  struct Doubt {
    std::string text;
    std::string question;
    std::string answer;
    std::string matrix;
  };
  for (const Doubt& doubt : std::vector<Doubt>{
           {"1 1 2\n2 1 -1\n2 2 2\n2 3 -1\n3 3 2\n4 3 -1\n4 4 1.5\n", "triangle = true", " --triangle",
            kChain},
           {"1 2 5\n1 3 6\n", "triangle = false", " --triangle false", "general\n3 3 2\n1 2 5\n1 3 6\n"},
           {"2 2 5\n3 3 6\n", "first_index", " --first-index 0", "symmetric\n4 4 2\n3 3 5\n4 4 6\n"},
           {"1 1 5\n3 3 6\n", "first_index", " --first-index 0", "symmetric\n4 4 2\n2 2 5\n4 4 6\n"},
           {"4 4 7\n" + kUpper, "skip", " --skip 1", kChain},
           {"1 1 2\n1 2 2\n2 2 5\n", "first_index", " --first-index 1",
            "symmetric\n2 2 3\n1 1 2\n2 1 2\n2 2 5\n"}}) {
    write("k", doubt.text);
    expect_failure("probe --matrix k", 2, {doubt.question});
    EXPECT_EQ(matrix_of(doubt.text, doubt.answer), doubt.matrix);
  }
}

TEST_F(Triplets, DamageIsNamed) {
  std::string spelt_in_full;
  for (int row = 1; row < 9; ++row) spelt_in_full += fmt::format("{0} {0} {1:.13e}\n", row, row * 1e5);
  std::string long_chain;
  for (int row = 1; row < 100; ++row) long_chain += fmt::format("{0} {0} 1\n", row);
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {spelt_in_full + "9 9 9.00", "k:9: the file ends within a number"},
           {long_chain + "98 100 0\n", "may be cut short"},
           {long_chain + "100 100\n", "k:100: the entry is cut short"},
           {long_chain + "100 -1 1\n", "k:100: \"-1\" is not a column"},
           {long_chain + "100 100 nan\n", "k:100: \"nan\" is not a finite number"},
           {long_chain + "2000000000 1 1\n", "the limit"},
           {"1 1 2\n2 1.5 1\n", "k:2: \"1.5\" is no index"},
           {"1 1 2.5 0.5\n2 2 1.5 0.5\n", "complex"}}) {
    write("k", text);
    expect_failure("probe --matrix k", 2, {message});
  }
}

TEST_F(Triplets, ALumpedMassTakesTheSizeAndNumberingOfTheStiffness) {
  const std::string lumped = "symmetric\n4 4 2\n2 2 5\n3 3 6\n";
  EXPECT_EQ(mass_of(kUpper, "2 2 5\n3 3 6\n"), lumped);
  EXPECT_EQ(mass_of(kFromZero, "1 1 5\n2 2 6\n"), lumped);
  EXPECT_EQ(mass_of(kByNodes, "30,1, 30,1, 6\n7,2, 7,2, 5\n"), lumped);
  EXPECT_EQ(mass_of(kByNodes, "7,3, 7,3, 5\n30,6, 30,6, 6\n"), "symmetric\n5 5 2\n3 3 5\n5 5 6\n");
  EXPECT_EQ(mass_of(kBanner + kChain, "2 2 5\n4 4 6\n"), "symmetric\n4 4 2\n2 2 5\n4 4 6\n");
  EXPECT_TRUE(holds(mass_of(kBanner + kChain, "1 1 5\n2 2 6\n"), "first_index"));
  EXPECT_TRUE(holds(mass_of(kUpper, "1 1 5\n5 5 6\n"), "so k may be cut short"));
  EXPECT_TRUE(holds(mass_of(kUpper, "1 1 5\n1 2 0\n2 2 6\n3 3 1\n"), "so m may be cut short"));
  EXPECT_TRUE(holds(mass_of(kByNodes, "7,1, 7,1, 5\n8,1, 8,1, 6\n"), "node 8"));
}

TEST_F(Triplets, ResultsNameEachRowsNodeAndFreedom) {
  write("k", kByNodes);
  trivet("probe --matrix k --save parity=p.csv");
  EXPECT_EQ(read("p.csv"), "node,dof,parity\n7,1,0\n7,2,1\n30,1,0\n30,6,1\n");
}

}  // namespace
}  // namespace trivet::tests
