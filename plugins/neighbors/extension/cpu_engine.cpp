// The extension "search" on every backend that works in host memory.
#include "plugins/neighbors/extension/search.hpp"

const trivet::kernels::SearchEngine& trivet::neighbors::search_engine() { return kernels::cpu_search(); }
