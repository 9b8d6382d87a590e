// What a search costs on the host, from its shape. The times choose between a scan and an index.
#pragma once

#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// For one rank's queries, on one core. The second includes building the index.
double scan_seconds(const SearchShape& shape, int ranks);
double index_seconds(const SearchShape& shape, int ranks);

// The most memory that an index and its search take.
Index index_bytes(const Call& call, const SearchShape& shape);

}  // namespace trivet::kernels
