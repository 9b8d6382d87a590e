// Reinelt's TSPLIB format.
#pragma once

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

bool is_tsplib(std::string_view bytes);

// The distances if the file lists them, and else a table of the nodes' ids and coordinates.
Table read_tsplib(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
