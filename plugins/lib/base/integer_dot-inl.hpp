// Exact dot products of small integers, packed into 32-bit lanes, for Highway kernels. Include it after
// hwy/highway.h.
#if defined(TRIVET_INTEGER_DOT_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_INTEGER_DOT_INL
#undef TRIVET_INTEGER_DOT_INL
#else
#define TRIVET_INTEGER_DOT_INL
#endif

#include <hwy/highway.h>

#include <cstdint>

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

using WordTag = hwy::HWY_NAMESPACE::ScalableTag<std::int32_t>;
using Words = hwy::HWY_NAMESPACE::Vec<WordTag>;

// dot_bytes(sum, a, b) adds to each lane the four products of a's unsigned and b's signed bytes, which lie in
// [-kSignedByteLevels, kSignedByteLevels). Without VNNI, x86 adds pairs of products in 16 bits: 2 x 255 x 64
// still fits.
//
// dot_halves(sum, a, b) adds to each lane the two products of a's and b's signed 16-bit halves.
//
// Highway has no operation for these. It gives better targets lower numbers, and new releases add more.
// NOLINTBEGIN(portability-simd-intrinsics)
#if HWY_TARGET <= HWY_AVX3_DL

inline constexpr int kSignedByteLevels = 128;
// Assembly, because g++ 12 copies and spills the sums around the intrinsics.
HWY_INLINE Words dot_bytes(Words sum, Words a, Words b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
HWY_INLINE Words dot_halves(Words sum, Words a, Words b) {
  asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}

#elif HWY_TARGET <= HWY_AVX2

inline constexpr int kSignedByteLevels = 64;
// Assembly, because g++ 12 would make all of a step's products before adding any, and spill the sums.
HWY_INLINE Words dot_halves(Words sum, Words a, Words b) {
  Words products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(products.raw)
      : "v"(a.raw), "v"(b.raw));
  return sum;
}
HWY_INLINE Words dot_bytes(Words sum, Words a, Words b) {
  Words products;
  asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(products.raw)
      : "v"(a.raw), "v"(b.raw), "v"(Set(WordTag(), 0x00010001).raw));
  return sum;
}

#elif HWY_TARGET <= HWY_SSE4

inline constexpr int kSignedByteLevels = 64;
HWY_INLINE Words dot_halves(Words sum, Words a, Words b) { return sum + Words{_mm_madd_epi16(a.raw, b.raw)}; }
HWY_INLINE Words dot_bytes(Words sum, Words a, Words b) {
  return dot_halves(sum, Words{_mm_maddubs_epi16(a.raw, b.raw)}, Words{_mm_set1_epi16(1)});
}

#else

inline constexpr int kSignedByteLevels = 128;
// The signed field of `bits` bits that begins at bit `first` of each lane.
HWY_INLINE Words signed_field(Words words, int first, int bits) {
  return ShiftRightSame(ShiftLeftSame(words, 32 - first - bits), 32 - bits);
}
HWY_INLINE Words dot_bytes(Words sum, Words a, Words b) {
  for (int first = 0; first < 32; first += 8) {
    sum = sum + (ShiftRightSame(a, first) & Set(WordTag(), 0xff)) * signed_field(b, first, 8);
  }
  return sum;
}
HWY_INLINE Words dot_halves(Words sum, Words a, Words b) {
  return sum + signed_field(a, 0, 16) * signed_field(b, 0, 16) +
         signed_field(a, 16, 16) * signed_field(b, 16, 16);
}

#endif
// NOLINTEND(portability-simd-intrinsics)

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
