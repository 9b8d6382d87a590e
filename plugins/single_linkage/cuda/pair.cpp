// The pair single-linkage.cuda: the driver, on the GPU's search.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/single_linkage/driver.hpp"

TRIVET_ALGORITHM(trivet::single_linkage::algorithm<trivet::kernels::cuda_search>())
