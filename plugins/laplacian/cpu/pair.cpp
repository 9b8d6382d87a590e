// The entry of `laplacian` for the serial, openmp and tbb backends.
#include "plugins/laplacian/driver.hpp"

TRIVET_ALGORITHM(trivet::laplacian::algorithm<trivet::kernels::cpu_search>())
