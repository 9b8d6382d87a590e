// The entry of `single-linkage` for the serial, openmp and tbb backends.
#include "plugins/single_linkage/driver.hpp"

TRIVET_ALGORITHM(trivet::single_linkage::algorithm<trivet::kernels::cpu_search>())
