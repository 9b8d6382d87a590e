// The pair neighbors.cuda: the driver, on the GPU's search.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/neighbors/driver.hpp"

TRIVET_ALGORITHM(trivet::neighbors::algorithm<trivet::kernels::cuda_search>())
