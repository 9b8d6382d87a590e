// A set of a packet's queries, as the strips of eight that hold any. Include it after hwy/highway.h.
#if defined(TRIVET_QUERY_STRIPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_QUERY_STRIPS_INL
#undef TRIVET_QUERY_STRIPS_INL
#else
#define TRIVET_QUERY_STRIPS_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstring>
#include <span>

#include "plugins/lib/distance/vectors-inl.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

inline constexpr Doubles kReal;
// Queries are tested, and sites are measured, in strips of this many.
inline constexpr int kStrip = 8;
inline constexpr int kStripVectors = kStrip / kLanes;

// For each byte, the numbers of its set bits.
inline constexpr auto kSetBits = [] {
  std::array<std::array<std::uint8_t, kStrip>, 1U << kStrip> table{};
  for (unsigned bits = 0; bits < table.size(); ++bits) {
    for (unsigned left = bits, i = 0; left != 0; left &= left - 1) table[bits][i++] = std::countr_zero(left);
  }
  return table;
}();

// Some of a packet's queries.
struct Queries {
  struct Strip {
    std::uint16_t first;
    std::uint16_t bits;
  };

  // Nothing branches on the bits, which would be a coin toss.
  void add(std::uint16_t first, unsigned bits) {
    strips[count] = {first, static_cast<std::uint16_t>(bits)};
    count += static_cast<int>(bits != 0);
  }
  [[nodiscard]] std::span<const Strip> all() const { return std::span(strips).first(count); }

  // Writes the queries' numbers, and up to a strip more that mean nothing. Returns how many there are.
  Index list(std::uint8_t* numbers) const {
    constexpr std::uint64_t kEachByte = 0x0101010101010101;
    Index listed = 0;
    for (const auto [first, bits] : all()) {
      const std::uint64_t bytes = std::bit_cast<std::uint64_t>(kSetBits[bits]) + first * kEachByte;
      std::memcpy(numbers + listed, &bytes, sizeof(bytes));
      listed += std::popcount(bits);
    }
    return listed;
  }

  std::array<Strip, kTreePacketQueries / kStrip + 1> strips;
  int count = 0;
};

// The bits of test(place) for the vectors of a strip.
template <class Test>
HWY_INLINE unsigned strip_bits(const Test& test) {
  unsigned bits = 0;
#pragma GCC unroll 8
  for (int v = 0; v < kStripVectors; ++v) bits |= bits_of(kReal, test(v * kLanes)) << (v * kLanes);
  return bits;
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
