// The entry of `neighbors` for the serial, openmp and tbb backends.
#include "plugins/neighbors/driver.hpp"

TRIVET_ALGORITHM(trivet::neighbors::algorithm<trivet::kernels::cpu_search>())
