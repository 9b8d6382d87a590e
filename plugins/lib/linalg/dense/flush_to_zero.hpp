// A factor's entries decay away from the diagonal, and some processors take a hundred times longer over
// subnormal numbers. A preconditioner has no use for them.
#pragma once

#ifdef __SSE__
#include <xmmintrin.h>
#endif

namespace trivet::linalg {

// While it lives, this thread rounds subnormal results to zero.
class FlushToZero {
#ifdef __SSE__
 public:
  FlushToZero() { _mm_setcsr(saved_ | _MM_FLUSH_ZERO_ON); }
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;
  ~FlushToZero() { _mm_setcsr(saved_); }

 private:
  unsigned saved_ = _mm_getcsr();
#endif
};

}  // namespace trivet::linalg
