// Lets one function serve the host and CUDA kernels.
#pragma once

#ifdef __CUDACC__
#define TRIVET_PORTABLE __host__ __device__
#else
#define TRIVET_PORTABLE
#endif

namespace trivet::kernels {

// A product that is rounded before it is added. The host is compiled with -ffp-contract=off.
TRIVET_PORTABLE inline double rounded_product(double a, double b) {
#ifdef __CUDA_ARCH__
  return __dmul_rn(a, b);
#else
  return a * b;
#endif
}

}  // namespace trivet::kernels
