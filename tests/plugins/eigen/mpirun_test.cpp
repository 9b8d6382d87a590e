// `eigen` under mpirun, on this machine.
#include <fmt/core.h>

#include <sstream>

#include "tests/core/cli/command.hpp"
#include "tests/core/cli/mpirun.hpp"
#include "tests/plugins/eigen/reference.hpp"

namespace trivet::tests {
namespace {

class EigenUnderMpirun : public Command {
 protected:
  Ending eigen_on_three_ranks(const Entries& entries, Index rows, const std::string& flags) const {
    std::string text =
        fmt::format("%%MatrixMarket matrix coordinate real general\n{0} {0} {1}\n", rows, entries.size());
    for (const auto& [row, column, value] : entries)
      text += fmt::format("{} {} {}\n", row + 1, column + 1, value);
    write("a.mtx", text);
    return shell(mpirun(3) + "trivet eigen --mpi --matrix a.mtx --save values=values.csv " + flags);
  }
};

TEST_F(EigenUnderMpirun, BothPreconditionersOfAutoFindTheValues) {
  for (const std::string preconditioner : {"amg", "cholesky"}) {
    const Ending ending =
        eigen_on_three_ranks(entries_of(poisson(20)), 8000, "--k 4 --preconditioner " + preconditioner);
    ASSERT_EQ(ending.status, 0) << ending.err;
    std::istringstream lines(read("values.csv"));
    std::string line;
    lines >> line;
    for (int j = 0; j < 4; ++j) {
      ASSERT_TRUE(lines >> line);
      EXPECT_NEAR(std::stod(line) / poisson_values(20)[j], 1, 1e-9);
    }
  }
}

TEST_F(EigenUnderMpirun, AnIndefiniteComponentOnOneRankHasTheSmallestValue) {
  Entries entries = entries_of(poisson(8));
  for (const Index first : {512, 514}) {
    link(entries, first, first + 1, first == 512 ? 1 : -1);
    entries.insert(entries.end(), {{first, first, 1.5}, {first + 1, first + 1, 1.5}});
  }
  const Ending ending = eigen_on_three_ranks(entries, 516, "");
  ASSERT_EQ(ending.status, 0) << ending.err;
  const std::string values = read("values.csv");
  EXPECT_NEAR(std::stod(values.substr(values.find('\n'))), -0.5, 1e-12);  // of [0.5 1; 1 0.5]
}

}  // namespace
}  // namespace trivet::tests
