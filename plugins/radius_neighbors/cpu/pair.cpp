// The entry of `radius-neighbors` for the serial, openmp and tbb backends.
#include "plugins/radius_neighbors/driver.hpp"

TRIVET_ALGORITHM(trivet::radius_neighbors::algorithm<trivet::kernels::cpu_search>())
