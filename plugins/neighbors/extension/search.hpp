// What a backend gives the extension "search".
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::neighbors {

const kernels::SearchEngine& search_engine();

}  // namespace trivet::neighbors
