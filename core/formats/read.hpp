// Reads a file of any known format as a table. The format is told from the bytes, gzip is unpacked, and a
// pipe will do ("-" is standard input). Errors are `BadInput` with file and line, `Failure` if memory is
// short, or `Stopped`.
#pragma once

#include <filesystem>

#include "core/base/options.hpp"
#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

// The table has been through the column rules. It may have no rows, and its cells may be a sparse matrix.
Table read_table(const std::filesystem::path& path, const ReadOptions& options, const Control& control);
Table read_table(Contents contents, const ReadOptions& options, const Control& control);

}  // namespace trivet::files
