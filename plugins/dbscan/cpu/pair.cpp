// The entry of `dbscan` for the serial, openmp and tbb backends.
#include "plugins/dbscan/driver.hpp"

TRIVET_ALGORITHM(trivet::dbscan::algorithm<trivet::kernels::cpu_search>())
