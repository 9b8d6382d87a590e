// The entry of `hdbscan` for the serial, openmp and tbb backends.
#include "plugins/hdbscan/driver.hpp"

TRIVET_ALGORITHM(trivet::hdbscan::algorithm<trivet::kernels::cpu_search>())
