// The C++ runner, on arrays that a program lends it.
#include "trivet/runner.hpp"

#include <gmock/gmock.h>

#include <fstream>

#include "tests/support/folders.hpp"

namespace trivet::tests {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Lent : public ::testing::Test {
 protected:
  Lent() {
    std::ofstream(folder_ / "job.toml") << "[inputs.x]\n[inputs.y]\n[[steps]]\nalgorithm = 'knn'\n"
                                           "points = 'x'\nlabels = 'y'\nk = 1\n";
  }

  [[nodiscard]] Results run(const Array& points) const {
    return Runner().run(folder_ / "job.toml",
                        {.inputs = {{"x", points}, {"y", Array(classes_.data(), 4, 1)}}});
  }

  ScratchFolder folder_;
  std::vector<float> cells_{0, 1, 8, 9};
  std::vector<Index> classes_{-1, -1, 0, 0};
};

TEST_F(Lent, MinusOneIsAClass) {
  const Results results = run(Array(cells_.data(), 4, 1));
  const Column labels = Table(results.output("knn.labels"))[0];
  for (Index row = 0; row < 4; ++row) EXPECT_EQ(labels[row], classes_[row]);
}

TEST_F(Lent, Float32MustBeFinite) {
  for (const float cell : {NAN, INFINITY}) {
    cells_.back() = cell;
    EXPECT_THAT([&] { return run(Array(cells_.data(), 4, 1)); }, ThrowsMessage<Error>(HasSubstr("x, row 3")));
  }
}

TEST_F(Lent, AnEarlierTableIsNoArray) {
  const Results results = run(Array(cells_.data(), 4, 1));
  EXPECT_THAT([&] { return run(Array(results.output("knn.labels"))); },
              ThrowsMessage<Error>(HasSubstr("cannot be given as an Array")));
}

}  // namespace
}  // namespace trivet::tests
