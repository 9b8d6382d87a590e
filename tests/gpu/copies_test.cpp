// Copies to and from the GPU, at sizes around those of the pinned stages.
#include <numeric>
#include <thread>

#include "plugins/lib/base/cuda/gpu.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {
namespace {

class GpuCopies : public OnEachBackend {};
TRIVET_ON_THE_GPU(GpuCopies);

// In units of 4 MB.
void expect_round_trip(const std::string& backend, Index stages, Index more) {
  const kernels::cuda::Gpu gpu{Device(device(backend))};
  std::vector<std::int32_t> given((stages << 20) + more);
  std::iota(given.begin(), given.end(), more);
  kernels::cuda::Buffer<std::int32_t> buffer(gpu, std::ssize(given) + 1);
  buffer.upload(given, 1);
  std::vector<std::int32_t> back(given.size());
  buffer.download(back, 1);
  EXPECT_TRUE(back == given) << given.size() << " numbers";
}

TEST_P(GpuCopies, ComeBackWhole) {
  for (const Index more : {-1, 0, 1}) expect_round_trip(backend(), 4, more);
}

TEST_P(GpuCopies, OfTwoCallsTakeTurnsAtTheStages) {
  const std::jthread other([] { expect_round_trip(backend(), 5, 7); });
  expect_round_trip(backend(), 5, 11);
}

}  // namespace
}  // namespace trivet::tests
