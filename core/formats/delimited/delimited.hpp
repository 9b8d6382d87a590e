// Reads delimited text as a table.
#pragma once

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

Table read_delimited(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
