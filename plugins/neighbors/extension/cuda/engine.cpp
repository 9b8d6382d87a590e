// The extension "search" on an NVIDIA GPU.
#include "plugins/lib/search/cuda/engine.hpp"
#include "plugins/neighbors/extension/search.hpp"

const trivet::kernels::SearchEngine& trivet::neighbors::search_engine() { return kernels::cuda_search(); }
