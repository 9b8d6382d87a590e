// Weka's ARFF format, with dense rows.
#pragma once

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

bool is_arff(std::string_view bytes);

// A column is text unless its attribute is declared as a number.
Table read_arff(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
