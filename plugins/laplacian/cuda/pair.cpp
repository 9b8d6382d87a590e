// The pair laplacian.cuda: the driver, on the GPU's search.
#include "plugins/laplacian/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"

TRIVET_ALGORITHM(trivet::laplacian::algorithm<trivet::kernels::cuda_search>())
