// The extension "search" on an NVIDIA GPU.
#include "plugins/extensions/search.hpp"
#include "plugins/lib/search/cuda/engine.hpp"

const trivet::kernels::SearchEngine& trivet::extensions::search_engine() { return kernels::cuda_search(); }
