// The emulator shows the faults that it is there to show, and its arithmetic is what it says.
#include <numeric>

#include <cuda_fp16.h>

#include "plugins/lib/base/cuda/launch.cuh"
#include "plugins/lib/base/cuda/warp.cuh"
#include "plugins/lib/base/random.hpp"
#include "tests/gpu/made_up_gpus.hpp"

namespace trivet::tests {
namespace {

using namespace kernels::cuda;

class Emulator : public OnMadeUpGpu {
 protected:
  Emulator() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
  const Gpu gpu_{Device(device(kEmulator))};
};

constexpr int kBlock = 128;

// Each thread reads what its partner has put into shared memory.
template <int kPartner, bool kWaits>
__global__ void swap_numbers(int* out) {
  auto& numbers = shared_memory<int[kBlock]>();
  numbers[threadIdx.x] = threadIdx.x;
  if (kWaits) kPartner < kLanes ? __syncwarp() : __syncthreads();
  out[threadIdx.x] = numbers[threadIdx.x ^ kPartner] ^ kPartner;
}

template <int kPartner, bool kWaits>
bool swaps_rightly(const Gpu& gpu) {
  const Buffer<int> out(gpu, kBlock);
  launch<swap_numbers<kPartner, kWaits>>(gpu, {1, kBlock}, out.data());
  std::vector<int> expected(kBlock);
  std::iota(expected.begin(), expected.end(), 0);
  return out.download() == expected;
}

TEST_F(Emulator, ShowsAMissingBarrier) {
  EXPECT_TRUE((swaps_rightly<1, true>(gpu_)));
  EXPECT_FALSE((swaps_rightly<1, false>(gpu_)));
  EXPECT_TRUE((swaps_rightly<kLanes, true>(gpu_)));
  EXPECT_FALSE((swaps_rightly<kLanes, false>(gpu_)));
}

TEST_F(Emulator, RunsEachThreadOnceInAShuffledOrder) {
  std::vector<Index> order;
  for_each(gpu_, 40 * kBlock, [&](Index i) { order.push_back(i); });
  EXPECT_FALSE(std::ranges::is_sorted(order, {}, [](Index i) { return i / kBlock; }));
  EXPECT_TRUE(std::ranges::adjacent_find(order, [](Index a, Index b) { return a == b + 1; }) != order.end());
  std::ranges::sort(order);
  for (Index i = 0; i < 40 * kBlock; ++i) ASSERT_EQ(order.at(i), i);
}

TEST_F(Emulator, PoisonsNewMemory) {
  Buffer<double>(gpu_, 3).zero();
  EXPECT_TRUE(std::isnan(Buffer<double>(gpu_, 3).download()[2]));
  EXPECT_TRUE(std::isnan(Buffer<float>(gpu_, 3).download()[2]));
}

TEST_F(Emulator, DiesOfAStrayAccessOrALostLane) {
  const auto write_at = [&](Index place) {
    const Buffer<int> cells(gpu_, 3);
    for_each(gpu_, 1, [&](Index /*i*/) { cells.data()[place] = 0; });
  };
  EXPECT_DEATH(write_at(3), "a write beside an allocation of 12 bytes");
  EXPECT_DEATH(write_at(-1), "a write beside an allocation");
  EXPECT_DEATH(write_at(16), "");
  EXPECT_DEATH(for_each(gpu_, kLanes - 1, [](Index /*i*/) { __syncwarp(); }), "deadlock");
  const auto read_on_host = [&] {
    settings().sealed = 1;
    return *static_cast<volatile int*>(Buffer<int>(gpu_, 1).data());
  };
  EXPECT_DEATH(read_on_host(), "");
}

TEST(EmulatedHalves, RoundToTheNearestAndTiesToEven) {
  for (std::uint16_t bits = 0; bits < 0x7c00; ++bits) {
    const auto value = [](int of) {
      return of < 0x400 ? std::ldexp(of, -24) : std::ldexp(0x400 + of % 0x400, of / 0x400 - 25);
    };
    ASSERT_EQ(__half2float({bits}), value(bits));
    const auto tie = static_cast<float>((value(bits) + value(bits + 1)) / 2);
    ASSERT_EQ(__float2half(std::nextafter(tie, 0.0F)).bits, bits);
    ASSERT_EQ(__float2half(tie).bits, bits + bits % 2);
    ASSERT_EQ(__float2half(-std::nextafter(tie, 1e9F)).bits, 0x8000 + bits + 1);
  }
}

// The layout is that of "Matrix Fragments for mma.m16n8k16" in the PTX manual.
TEST_F(Emulator, MultipliesHalvesRoundingDownByNoMoreThanTheBoundsAllow) {
  kernels::Random random(1);
  __half a[16][16];
  __half b[8][16];
  for (int i = 0; i < 16 * 24; ++i)
    (i < 256 ? a[i / 16] : b[i / 16 - 16])[i % 16] = __float2half(std::pow(2 * random.uniform() - 1, 3));
  double lost = 0;
  for_each(gpu_, kLanes, [&](Index l) {
    const auto word = [&](const __half* row, int k) {
      return std::bit_cast<unsigned>(__half2(row[k + l % 4 * 2], row[k + l % 4 * 2 + 1]));
    };
    float sums[4] = {16, 16, 16, 16};  // the largest term, so that a unit is 2^-19
    multiply_add(sums, {word(a[l / 4], 0), word(a[l / 4 + 8], 0), word(a[l / 4], 8), word(a[l / 4 + 8], 8)},
                 {word(b[l / 4], 0), word(b[l / 4], 8)});
    for (int i = 0; i < 4; ++i) {
      double exact = 16;
      for (int k = 0; k < 16; ++k)
        exact += double{__half2float(a[l / 4 + i / 2 * 8][k])} * __half2float(b[l % 4 * 2 + i % 2][k]);
      EXPECT_LE(sums[i], exact);
      EXPECT_GT(sums[i], exact - 18 * 0x1p-19);
      lost += (exact - sums[i]) / 128;
    }
  });
  EXPECT_GT(lost, 6 * 0x1p-19);
}

}  // namespace
}  // namespace trivet::tests
