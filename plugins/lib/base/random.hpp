// The one source of random draws. The standard library's distributions differ between implementations.
#pragma once

#include <cstdint>

#include "plugins/lib/base/portable.hpp"

namespace trivet::kernels {

// SplitMix64 (Steele, Lea and Flood 2014).
class Random {
 public:
  TRIVET_PORTABLE explicit Random(std::uint64_t seed) : state_(seed) {}

  TRIVET_PORTABLE std::uint64_t next() {
    std::uint64_t bits = state_ += kIncrement;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  // Passes over `draws` draws at no cost, so that workers can fill their parts of one sequence.
  TRIVET_PORTABLE Random& skip(std::uint64_t draws) {
    state_ += draws * kIncrement;
    return *this;
  }
  // In [0, count).
  TRIVET_PORTABLE std::int64_t below(std::int64_t count) {
    return static_cast<std::int64_t>((static_cast<__uint128_t>(next()) * static_cast<std::uint64_t>(count)) >>
                                     64);
  }
  // In [0, 1).
  TRIVET_PORTABLE double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

 private:
  static constexpr std::uint64_t kIncrement = 0x9e3779b97f4a7c15;
  std::uint64_t state_;
};

}  // namespace trivet::kernels
