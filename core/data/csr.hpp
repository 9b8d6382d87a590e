// Turns a list of entries into a CSR matrix.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/options.hpp"
#include "core/data/value.hpp"

namespace trivet::files {

struct Entry {
  std::int32_t row;
  std::int32_t column;
  double value;
};

// Consecutive entries of a file, with bounds that let a thread pass over those of other threads' rows.
struct Run {
  std::span<Entry> entries;
  std::int32_t least = 0;  // of rows and columns alike
  std::int32_t most = -1;
  bool below = false;  // some entry lies below the diagonal
  bool above = false;

  Run() = default;
  explicit Run(std::span<Entry> of);
};

// Cuts entries into runs, so that threads can share them.
std::vector<Run> runs_of(std::span<Entry> entries, const Control& control);

// Gives entries [begin, end) their columns. Column c begins at pointers[c], and those ascend.
void set_columns(std::span<const Index> pointers, Index begin, Index end, Entry* entries);

struct SparseShape {
  Index rows = 0;
  Index columns = 0;
  int mirror = 0;  // the factor by which an entry also stands across the diagonal: 1, -1, or 0 if it does not
};

// Why no matrix of this shape is read, if so. `entries` is the number that the file lists or claims.
std::optional<std::string> fault_in(SparseShape shape, Index entries);

// Of the columns and values.
inline double csr_bytes(Index entries) {
  return static_cast<double>(entries) * (sizeof(std::int32_t) + sizeof(double));
}

// Sorts each row by column, and adds repeated entries in the order in which they stood.
void make_canonical(core::Value& matrix, std::string_view file, const Control& control);

// Repeated entries are added in the order of the runs, whatever the number of threads. A mirrored entry may
// be given on either side of the diagonal, or on both if they agree.
core::Value assemble(const std::vector<Run>& runs, SparseShape shape, std::string_view file,
                     const Control& control);

// The value at a place of a CSR matrix, or null if none is stored.
const double* find_entry(const core::Value& matrix, Index row, Index column);

inline std::span<Index> row_offsets(const core::Value& matrix) {
  return {static_cast<Index*>(matrix.row_offsets.get()), static_cast<std::size_t>(matrix.rows + 1)};
}

inline std::int32_t* column_indices(const core::Value& matrix) {
  return static_cast<std::int32_t*>(matrix.column_indices.get());
}

}  // namespace trivet::files
