// Reading options and formats, from the command.
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

using Reading = Command;

TEST_F(Reading, GapsAreListedInAFlagOrAPipeline) {
  write("t.csv", "x,land\n1,US\n-999,GB\n3,NA\n");
  const std::string step =
      "probe --points t.csv --labels t.csv:land --missing drop --save points,labels=r.csv";
  expect_failure(step, 2, {"t.csv:4: NA stands among two-letter codes"});
  trivet(step + " --gaps ''");
  EXPECT_EQ(read("r.csv"), "x,land\n1,US\n-999,GB\n3,\"NA\"\n");
  write("job.toml", trivet(step + " --gaps -999 --print-pipeline"));
  trivet("run job.toml");
  EXPECT_EQ(read("r.csv"), "x,land\n1,\"US\"\nNA,NA\n3,\"NA\"\n");
  write("job.toml",
        "inputs.t = {path = 't.csv', gaps = []}\n[[steps]]\nalgorithm = 'probe'\npoints = 't'\nlabels = "
        "'t.land'\n");
  write("again.toml", trivet("run job.toml --print-pipeline"));
  trivet("run again.toml --save labels=r.csv");
  EXPECT_EQ(read("r.csv"), "land\nUS\nGB\n\"NA\"\n");
}

TEST_F(Reading, ABareZeroAboveWholeNumbersIsARowOnlyIfAnotherInputHasAsMany) {
  std::string numbers;
  for (int row = 0; row < 30; ++row) numbers += std::to_string(1 + row % 3) + "\n";
  write("zero.csv", "0\n" + numbers);
  write("30.csv", "x\n" + numbers);
  write("31.csv", "x\n5\n" + numbers);
  expect_failure("probe --points zero.csv", 2, {"zero.csv:1: the first row is a bare 0"});
  expect_failure("probe --points zero.csv --labels zero.csv", 2, {"header = false"});
  EXPECT_TRUE(holds(trivet("probe --points zero.csv --header true"), "30 rows"));
  EXPECT_TRUE(holds(trivet("probe --points zero.csv --header false"), "31 rows"));
  trivet("probe --points 31.csv --labels zero.csv");
  expect_failure("probe --points 30.csv --labels zero.csv", 2, {"zero.csv begins with a bare 0"});
}

TEST_F(Reading, ATriangleGivesDistancesWithTheirNames) {
  write("named.phy", "3\nA\nB 3\nC 7 5\n");
  write("bare.csv", "0\n3,0\n7,5,0\n");
  EXPECT_TRUE(holds(trivet("kmedoids --distances named.phy --k 2 --save centers=c.csv"), "loss 3,"));
  EXPECT_TRUE(holds(read("c.csv"), "2,C,"));
  EXPECT_TRUE(holds(trivet("kmedoids --distances bare.csv --k 2"), "loss 3,"));
  expect_failure("kmedoids --points bare.csv --k 2", 2, {"holds distances"});
}

}  // namespace
}  // namespace trivet::tests
