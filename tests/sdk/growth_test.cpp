// Hosts and plugins of different ages.
#include "tests/core/cli/command.hpp"
#include "tests/support/backends.hpp"
#include "trivet/plugin.hpp"

namespace trivet::tests {
namespace {

class Growth : public Command {
 protected:
  [[nodiscard]] Ending under_released_host(const std::string& plugin) const {
    return shell("cd '" + build_folder().string() + "'; released_host " + plugin +
                 " lib/trivet/device.serial.so");
  }
};

TEST_F(Growth, AReleasedAlgorithmRunsAndVerifies) {
  write("p.csv", "x,y\n1,2\n3,4.5\n");
  trivet("sums --plugin-dir \"$ODD/../sdk\" --points p.csv --backend openmp --save sums=s.csv");
  EXPECT_EQ(read("s.csv"), "sums\n3\n7.5\n");
  EXPECT_TRUE(holds(trivet("verify \"$ODD/../sdk/sums.serial.so\""), "7 passed"));
}

TEST_F(Growth, AReleasedAcceleratorRuns) {
  write("p.csv", "x\n1\n3\n5\n");
  const std::string step = "probe --plugin-dir \"$ODD/../sdk/released\" --points p.csv --backend released ";
  EXPECT_TRUE(holds(trivet(step + "--save parity=p2.csv"), "Toy card"));
  EXPECT_EQ(read("p2.csv"), "parity\n0\n1\n0\n");
}

TEST_F(Growth, ANewPluginRunsUnderTheReleasedHost) {
  const Ending ending = under_released_host("lib/trivet/neighbors.serial.so");
  EXPECT_EQ(ending.status, 0);
  EXPECT_TRUE(ending.out.starts_with("1 3 7 15 31 1 2 6 14 30 ")) << ending.out;
}

TEST_F(Growth, ANewPluginThatNeedsAnExtensionIsRefusedByTheReleasedHost) {
  const Ending ending = under_released_host("test_plugins/sdk/outliers.serial.so");
  EXPECT_EQ(ending.status, 1);
  EXPECT_EQ(ending.out, "refused: this plugin needs a Trivet with the extension \"search\".\n");
}

Declaration declare_picky() {
  return {.name = "picky",
          .inputs = {
              {.name = "distances", .form = TRIVET_FORM_DISTANCES, .kinds = TRIVET_KIND_BIT(TRIVET_SQUARE)},
              {.name = "points", .flags = TRIVET_OPTIONAL}}};
}
constexpr Algorithm kPicky{declare_picky, [](const Call&) { return Estimate{1, 2, 3}; }, [](const Call&) {}};

TEST(Kinds, AnInputMeetsOnlyThoseThatItAccepts) {
  const core::AlgorithmPlugin picky{"", declare_picky(), *abi_algorithm<kPicky>()};
  const auto estimate = [&](const std::string& input, const Value& value) {
    return core::estimate(picky, {.inputs = {{input, value}}}, 1).bytes;
  };
  EXPECT_EQ(estimate("distances", Value::distances(TRIVET_SQUARE, TRIVET_FLOAT64, 3)), 2);
  EXPECT_STREQ(
      error_of([&] { estimate("distances", Value::distances(TRIVET_CONDENSED, TRIVET_FLOAT64, 3)); }).what(),
      "picky does not take condensed distances as distances.");
  EXPECT_STREQ(error_of([&] { estimate("points", Value::sparse(3, 3, 0)); }).what(),
               "picky does not take a sparse matrix as points.");
}

// A host that hands over one value, whatever its kind and size.
struct BareHost {
  trivet_value value{.size = sizeof value, .kind = TRIVET_SQUARE};
  trivet_estimate needs{.size = sizeof needs, .device_bytes = -1};
  std::string message;

  trivet_status estimate() {
    const trivet_call call{
        .size = sizeof call,
        .self = this,
        .input = [](void* self, const char*) -> const trivet_value* {
          return &static_cast<BareHost*>(self)->value;
        },
        .error = [](void* self,
                    const trivet_error* error) { static_cast<BareHost*>(self)->message = error->message; }};
    return abi_algorithm<kPicky>()->estimate(&call, &needs);
  }
};

TEST(Sizes, TheSdkWritesNothingPastTheHostsStruct) {
  BareHost host;
  host.needs.size = offsetof(trivet_estimate, device_bytes);
  ASSERT_EQ(host.estimate(), TRIVET_OK);
  EXPECT_EQ(host.needs.bytes, 2);
  EXPECT_EQ(host.needs.device_bytes, -1);
}

TEST(Sizes, TheSdkRefusesAShorterValueAndAKindThatAnOlderHostLetsThrough) {
  BareHost shorter;
  shorter.value.size = offsetof(trivet_value, role);
  EXPECT_EQ(shorter.estimate(), TRIVET_FAILED);
  EXPECT_TRUE(holds(shorter.message, "built for a newer Trivet"));
  BareHost unaware;
  unaware.value.kind = TRIVET_CONDENSED;
  EXPECT_EQ(unaware.estimate(), TRIVET_BAD_INPUT);
}

}  // namespace
}  // namespace trivet::tests
