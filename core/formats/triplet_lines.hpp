// Bare triplets as programs write them: three or five numbers on every line, between blanks or commas. This
// is only the quick way. Triplets under a header, or saved by a spreadsheet, are read as a table first.
#pragma once

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

// The same bytes may be a table of points, so this is asked only under `ReadOptions::is_matrix`.
bool is_triplet_lines(std::string_view bytes);

// As `table_of_triplets` makes it.
Table read_triplet_lines(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
