// Writes CSV and TSV.
#pragma once

#include "core/formats/io/parts.hpp"

namespace trivet::files {

void write_delimited(OutputFile& file, std::span<const Part> parts, char separator,
                     std::span<const std::string> remarks, const Control& control);

}  // namespace trivet::files
