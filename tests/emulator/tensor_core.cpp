#include "tests/emulator/tensor_core.hpp"

#include <cuda_fp16.h>

#include <cstring>

namespace trivet::emulator {
namespace {

constexpr int kRows = 16;
constexpr int kColumns = 8;
constexpr int kWords = 8;  // in a row of a, and in a column of b

// The operands, gathered from the lanes. Rows come last, so that the compiler can vectorise over them.
template <class Sum>
struct Matrices {
  template <class T>
  using Column = std::array<T, kRows>;

  explicit Matrices(const Operands& lanes) {
    for (int l = 0; l < kLanes; ++l) {
      const auto& lane = *static_cast<const Fragment<Sum>*>(lanes[l]);
      for (int i = 0; i < 4; ++i) a[l % 4 + i / 2 * 4][l / 4 + i % 2 * 8] = lane.a[i];
      for (int i = 0; i < 2; ++i) b[l / 4][l % 4 + i * 4] = lane.b[i];
      for (int i = 0; i < 4; ++i) sum_of(l, i) = lane.sums[i];
    }
  }

  void scatter(const Operands& lanes) {
    for (int l = 0; l < kLanes; ++l) {
      for (int i = 0; i < 4; ++i) static_cast<const Fragment<Sum>*>(lanes[l])->sums[i] = sum_of(l, i);
    }
  }

  Sum& sum_of(int lane, int i) { return sums[lane % 4 * 2 + i % 2][lane / 4 + i / 2 * 8]; }

  std::array<Column<unsigned>, kWords> a;
  std::array<std::array<unsigned, kWords>, kColumns> b;
  std::array<Column<Sum>, kColumns> sums;
};

float half_in(unsigned word, int which) {
  return __half2float({static_cast<std::uint16_t>(word >> 16 * which)});
}
int byte_in(unsigned word, int which) { return static_cast<int>(word << (24 - 8 * which)) >> 24; }

int floor_of(float value) {
  const auto cut = static_cast<int>(value);
  return cut - static_cast<int>(static_cast<float>(cut) > value);
}

using Floats = Matrices<float>::Column<float>;
constexpr int kTerms = 2 * kWords;

// A product of two halves is exact in a float.
void add_rounding_down(const std::array<Floats, kTerms>& a, const std::array<float, kTerms>& b,
                       Floats& sums) {
  constexpr int kExponent = 0x7f800000;
  constexpr int kLeastExponent = 40 << 23;  // far below any product, and 2^-23 of it is still normal
  constexpr int kOne = 127 << 23;
  std::array<int, kRows> exponents;
  for (int r = 0; r < kRows; ++r)
    exponents[r] = std::max(std::bit_cast<int>(sums[r]) & kExponent, kLeastExponent);
  for (int t = 0; t < kTerms; ++t) {
#pragma GCC unroll 1
    for (int r = 0; r < kRows; ++r)
      exponents[r] = std::max(exponents[r], std::bit_cast<int>(a[t][r] * b[t]) & kExponent);
  }
  Floats per_unit;
  std::array<int, kRows> units;
  for (int r = 0; r < kRows; ++r) {
    per_unit[r] = std::bit_cast<float>(2 * kOne - exponents[r] + (23 << 23));
    units[r] = floor_of(sums[r] * per_unit[r]);
  }
  for (int t = 0; t < kTerms; ++t) {
#pragma GCC unroll 1
    for (int r = 0; r < kRows; ++r) units[r] += floor_of(a[t][r] * b[t] * per_unit[r]);
  }
  for (int r = 0; r < kRows; ++r) {
    if (exponents[r] == kExponent) {  // infinity or NaN, which no rounding changes
      for (int t = 0; t < kTerms; ++t) sums[r] += a[t][r] * b[t];
      continue;
    }
    const int spare_bits = std::max(0, static_cast<int>(std::bit_width<unsigned>(std::abs(units[r]))) - 24);
    sums[r] = static_cast<float>(units[r] >> spare_bits << spare_bits) / per_unit[r];
  }
}

}  // namespace

void multiply_halves(const Operands& lanes) {
  Matrices<float> given(lanes);
  std::array<Floats, kTerms> a;
  for (int t = 0; t < kTerms; ++t) {
#pragma GCC unroll 1
    for (int r = 0; r < kRows; ++r) a[t][r] = half_in(given.a[t / 2][r], t % 2);
  }
  for (int c = 0; c < kColumns; ++c) {
    const auto halves = std::bit_cast<std::array<__half, kTerms>>(given.b[c]);
    std::array<float, kTerms> b;
#pragma GCC unroll 1
    for (int t = 0; t < kTerms; ++t) b[t] = __half2float(halves[t]);
    add_rounding_down(a, b, given.sums[c]);
  }
  given.scatter(lanes);
}

void multiply_bytes(const Operands& lanes) {
  Matrices<int> given(lanes);
  for (int c = 0; c < kColumns; ++c) {
    for (int w = 0; w < kWords; ++w) {
      const unsigned b = given.b[c][w];
      if (b == 0) continue;
#pragma GCC unroll 1
      for (int r = 0; r < kRows; ++r) {
        const unsigned a = given.a[w][r];
        given.sums[c][r] += byte_in(a, 0) * byte_in(b, 0) + byte_in(a, 1) * byte_in(b, 1) +
                            byte_in(a, 2) * byte_in(b, 2) + byte_in(a, 3) * byte_in(b, 3);
      }
    }
  }
  given.scatter(lanes);
}

}  // namespace trivet::emulator
