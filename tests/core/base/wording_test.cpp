#include "core/base/wording.hpp"

#include <gtest/gtest.h>

namespace trivet::core {
namespace {

const std::vector<std::string> kNames{"--max-size", "--max-distance", "--min-clusters", "--parts",
                                      "--k",        "euclidean",      "manhattan",      "x1"};

TEST(Suggestion, IsMadeForOneSlipOrAShortenedName) {
  for (const char* typed : {"euclidian", "eucildean", "eucldean", "euclideann", "Euclidean", "euclid"})
    EXPECT_EQ(suggestion(typed, kNames), "Did you mean \"euclidean\"?") << typed;
  EXPECT_EQ(suggestion("-max_size", kNames), "Did you mean \"--max-size\"?");
  EXPECT_EQ(suggestion("--max", kNames), "Did you mean \"--max-size\" or \"--max-distance\"?");
}

TEST(Suggestion, IsNeverAnotherWord) {
  for (const char* typed :
       {"--min-size", "--max-clusters", "--largest", "sqeuclidean", "--n", "x2", "--", ""})
    EXPECT_TRUE(suggestion(typed, kNames).starts_with("Choose from: --max-size, ")) << typed;
}

}  // namespace
}  // namespace trivet::core
