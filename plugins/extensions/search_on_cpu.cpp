// The extension "search" on every backend that works in host memory.
#include "plugins/extensions/search.hpp"

const trivet::kernels::SearchEngine& trivet::extensions::search_engine() { return kernels::cpu_search(); }
