// The pair dbscan.cuda: the driver, on the GPU's search. Within a radius that has run only on the emulator,
// so `auto` does not choose it.
#include "plugins/dbscan/driver.hpp"
#include "plugins/lib/search/cuda/engine.hpp"

TRIVET_ALGORITHM(trivet::kernels::only_when_named<trivet::dbscan::algorithm<trivet::kernels::cuda_search>>())
