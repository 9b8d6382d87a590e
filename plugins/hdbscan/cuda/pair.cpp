// The pair hdbscan.cuda: the driver, on the GPU's search.
#include "plugins/hdbscan/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"

TRIVET_ALGORITHM(trivet::hdbscan::algorithm<trivet::kernels::cuda_search>())
