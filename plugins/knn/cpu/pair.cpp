// The entry of `knn` for the serial, openmp and tbb backends.
#include "plugins/knn/driver.hpp"

TRIVET_ALGORITHM(trivet::knn::algorithm<trivet::kernels::cpu_search>())
