// A warp's matrix products, sums += a b, with operands spread over the lanes as PTX's mma.sync has them.
#pragma once

#include <array>

#include "tests/emulator/threads.hpp"

namespace trivet::emulator {

// One lane's part of a product with 16 x 8 sums.
template <class Sum>
struct Fragment {
  std::array<unsigned, 4> a;
  std::array<unsigned, 2> b;
  Sum* sums;  // four
};

// m16n8k16 of halves, on Fragment<float>. It is the worst tensor core that the search's bounds allow: it
// keeps 24 bits of the largest term, and rounds every term and the sum down.
void multiply_halves(const Operands& lanes);
// m16n8k32 of signed bytes, on Fragment<int>.
void multiply_bytes(const Operands& lanes);

}  // namespace trivet::emulator
