// Uses both integer dot products on every target that Highway can compile, for instructions.cmake to
// disassemble.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/plugins/simd/integer_dots.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "plugins/lib/base/integer_dot-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

void integer_dots(const std::int32_t* a, const std::int32_t* b, std::int32_t* sums) {
  const WordTag d;
  Store(dot_halves(dot_bytes(Load(d, sums), Load(d, a), Load(d, b)), Load(d, a), Load(d, b)), d, sums);
}

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
