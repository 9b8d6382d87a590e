// A hash under which equal rows are equal, with -0 equal to 0.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <vector>

#include "plugins/lib/base/random.hpp"

namespace trivet::kernels {

class RowHasher {
 public:
  explicit RowHasher(Index columns) : salts_(columns) {
    std::ranges::generate(salts_, [random = Random(0)]() mutable { return random.next(); });
  }

  // Each eight bytes are mixed apart from the others, so that a row's multiplications overlap.
  template <class T>
  std::uint32_t operator()(const T* row) const {
    constexpr std::size_t kCells = sizeof(std::uint64_t) / sizeof(T);
    std::uint64_t hash = 0;
    std::size_t c = 0;
    for (; c + kCells <= salts_.size(); c += kCells) {
      std::array<T, kCells> cells;
      for (std::size_t i = 0; i < kCells; ++i) cells[i] = row[c + i] + T{0};  // -0 + 0 is 0
      hash += mix(std::bit_cast<std::uint64_t>(cells) ^ salts_[c]);
    }
    if (c < salts_.size()) hash += mix(std::bit_cast<std::uint64_t>(row[c] + 0.0) ^ salts_[c]);
    return static_cast<std::uint32_t>(((hash ^ (hash >> 32)) * kOdd) >> 32);
  }

 private:
  static constexpr std::uint64_t kOdd = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t bits) {
    const __uint128_t product = static_cast<__uint128_t>(bits) * kOdd;
    return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64);
  }

  std::vector<std::uint64_t> salts_;
};

}  // namespace trivet::kernels
