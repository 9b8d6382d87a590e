// SciPy's sparse matrices, as scipy.sparse.save_npz keeps them: a zip archive of .npy arrays.
#pragma once

#include <span>
#include <string>

#include "core/base/output_file.hpp"
#include "core/data/table.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

bool is_npz(std::string_view bytes);

// The cells are a finite CSR matrix, with the entries that SciPy's tocsr gives: stored zeros stay.
Table read_npz(Contents contents, const ReadOptions& options, const Control& control);

// As CSR, not compressed. The remarks are one more array, which load_npz passes over.
void write_npz(OutputFile& file, const core::Value& matrix, std::span<const std::string> remarks,
               const Control& control);

}  // namespace trivet::files
