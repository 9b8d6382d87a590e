// The writers. Whatever they write reads back the same.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/base/options.hpp"
#include "core/base/output_file.hpp"
#include "core/data/table.hpp"
#include "core/data/value.hpp"

namespace trivet::files {

enum class Format { kCsv, kTsv, kNpy, kMatrixMarket, kNpz };

inline bool is_sparse(Format format) { return format == Format::kMatrixMarket || format == Format::kNpz; }

// By the path's ending; CSV for a pipe or device that has none. Throws `BadInput` for any other.
Format format_of(const std::filesystem::path& path);

// Some columns of a file: a value, or columns of a table that the user gave.
struct Block {
  core::Value value;             // any kind; condensed distances are one column
  const Table* table = nullptr;  // if set, `value` is ignored, and in CSV the cells keep their text
  std::vector<Index> columns;    // of `table`; empty for all
  // Row i of the file shows row rows[i] of the source, or gaps where that is -1. Null: all rows, in order.
  std::shared_ptr<const std::vector<Index>> rows;
  // The header. If empty: the source's own names, and for a source with none `stem`, or stem_0, stem_1 ...
  std::vector<std::string> names;
  std::string stem = "column";
  bool negative_is_gap = false;  // of int64 cells: -1 is NA in CSV, and stays -1 in an int64 .npy
  // Lines, with no line end, that come back as `Table::remarks` and that other programs pass over.
  std::vector<std::string> remarks;
};

// Writes blocks of equally many rows side by side, in the format of the file's path; the caller then commits.
// - CSV has a header, whose names are made unique and never bare numbers. Gaps are NA. Text that a
//   spreadsheet would run is guarded by an apostrophe.
// - .npy is int64 (gaps -1) if every column is, else float64 (gaps NaN). A lone vector, one-column table or
//   condensed block has one dimension. Text cannot go there.
// - Matrix Market and .npz take one sparse value, and nothing else takes one.
// Throws `BadInput` if the blocks do not suit the format, `Failure` or `Stopped`.
void write(OutputFile& file, std::span<const Block> blocks, const Control& control);

}  // namespace trivet::files
