// The pair radius-neighbors.cuda: the driver, on the GPU's search. Within a radius that has run only on the
// emulator, so `auto` does not choose it.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/radius_neighbors/driver.hpp"

TRIVET_ALGORITHM(
    trivet::kernels::only_when_named<trivet::radius_neighbors::algorithm<trivet::kernels::cuda_search>>())
