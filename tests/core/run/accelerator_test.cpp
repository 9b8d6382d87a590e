// `auto` leaves an accelerator that cannot do a step, and says why. The accelerator is a toy in plain C.
#include "tests/core/cli/command.hpp"

namespace trivet::tests {
namespace {

class Accelerator : public Command {
 protected:
  [[nodiscard]] Ending step(const std::string& before, const std::string& flags = "") const {
    write("t.csv", "x\n1\n5\n2\n");
    return shell(before +
                 " trivet probe --plugin-dir \"$ODD\" --points t.csv --seconds 100 --threads 1 --json " +
                 "--save parity=p.csv " + flags);
  }

  void expect_on_the_host(const Ending& ending, const std::string& note) const {
    EXPECT_TRUE(holds(ending.out, "\"backend\": \"serial\"")) << ending.err;
    EXPECT_TRUE(holds(ending.out, note));
    EXPECT_EQ(read("p.csv"), "parity\n0\n1\n0\n");
  }
};

TEST_F(Accelerator, IsChosenForLongWork) { EXPECT_TRUE(holds(step("").out, "\"backend\": \"toy\"")); }

TEST_F(Accelerator, IsPassedOverIfItIsTooSmall) {
  expect_on_the_host(step("", "--bytes 2e6"), "passed over toy: it needs 2");
}

TEST_F(Accelerator, IsPassedOverIfItProvesSlow) {
  expect_on_the_host(step("TOY_IS_SLOW=1"),
                     "passed over toy: the Toy card would take about 1000 s, and serial 100 s.");
}

TEST_F(Accelerator, HandsTheStepOnIfItFailsUnlessItWasNamed) {
  expect_on_the_host(step("TOY_IS_UNFIT=1"),
                     "went on with serial, since toy failed: the toy has no such kernel.");
  const Ending named = step("TOY_IS_UNFIT=1", "--backend toy");
  EXPECT_EQ(named.status, 1);
  EXPECT_TRUE(holds(named.err, "the toy has no such kernel"));
}

}  // namespace
}  // namespace trivet::tests
