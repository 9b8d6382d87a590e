// The pair knn.cuda: the driver, on the GPU's search.
#include "plugins/knn/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"

TRIVET_ALGORITHM(trivet::knn::algorithm<trivet::kernels::cuda_search>())
