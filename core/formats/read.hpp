// The readers. Each tells a file's format from its bytes, unpacks gzip, and takes a pipe ("-" is standard
// input). They throw `BadInput` with file and line, `Failure` if memory is short, or `Stopped`.
#pragma once

#include <filesystem>

#include "core/base/options.hpp"
#include "core/data/table.hpp"
#include "core/data/value.hpp"
#include "core/formats/contents.hpp"

namespace trivet::files {

// Delimited text or .npy.
Table read_table(const std::filesystem::path& path, const ReadOptions& options, const Control& control);
Table read_table(Contents contents, const ReadOptions& options, const Control& control);

// Matrix Market, as a finite CSR matrix with both triangles. It may be neither square nor symmetric.
core::Value read_sparse(const std::filesystem::path& path, const Control& control);
core::Value read_sparse(Contents contents, const Control& control);

}  // namespace trivet::files
