// Loads part of a vector. Included once for each SIMD target.
#if defined(TRIVET_LINALG_PARTIAL_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_LINALG_PARTIAL_INL
#undef TRIVET_LINALG_PARTIAL_INL
#else
#define TRIVET_LINALG_PARTIAL_INL
#endif

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace trivet::linalg::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

// Highway's MaskedLoad needs an aligned address where the hardware has no such load.
template <class D>
HWY_INLINE hn::Vec<D> load_part(hn::Mask<D> mask, D d, const hn::TFromD<D>* cells) {
  if constexpr (HWY_TARGET <= HWY_AVX2) return hn::MaskedLoad(mask, d, cells);
  return hn::IfThenElseZero(mask, hn::LoadU(d, cells));
}

}  // namespace trivet::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
