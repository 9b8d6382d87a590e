// The Harwell-Boeing format (Duff, Grimes and Lewis), which ANSYS writes, and its successor
// Rutherford-Boeing. Below a header of four or five lines lie a matrix's column pointers, row indices and
// values, each in fields of a fixed width that a Fortran format gives.
#pragma once

#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

bool is_harwell_boeing(std::string_view bytes);

// The cells are a finite CSR matrix with both triangles. Right-hand sides are passed over.
Table read_harwell_boeing(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
