// What the user says about a table, and what the caller allows any reader or writer.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::files {

// What to make of a line such as `,,`, or of an empty line in a table of one column. pandas and polars write
// a row of gaps so, and a spreadsheet its blank row. Below the last row, such lines move no other row.
enum class EmptyRows {
  kInDoubt,        // refused among the rows, and skipped below them
  kSkip,           // no rows
  kGapsAmongRows,  // rows of gaps among the rows, and skipped below them
  kGaps,           // rows of gaps
};

// Whatever is left empty is found from the file. A value that makes no sense is refused on reading.
struct ReadOptions {
  std::optional<bool> header;
  std::string separator;                 // one character, or comma, semicolon, tab or blank
  std::string decimal;                   // "." or ","
  std::string encoding;                  // any that iconv knows; by default UTF-8
  std::optional<Index> skip;             // lines above the table
  std::vector<std::string> categorical;  // columns, by name or number, that are text whatever they hold
  std::optional<std::vector<std::string>> gaps;  // the file's own marks of a gap
  EmptyRows empty_rows = EmptyRows::kInDoubt;
  bool is_matrix = false;            // steps take it only as a sparse matrix, so it may be bare triplets
  std::optional<Index> first_index;  // of bare triplets: 0 or 1
  std::optional<bool> triangle;      // whether those list one triangle of a symmetric matrix
};

struct Control {
  int threads = 1;
  Index memory_bytes = std::numeric_limits<Index>::max();  // a file that needs more is refused
  std::function<bool()> stop;  // asked often, from any thread; true ends the work with `Stopped`
  // Text is shared among threads in pieces of this size, which stay in a core's cache.
  std::size_t piece_bytes = std::size_t{1} << 19;
};

// Limits, far above real use, past which a file is refused at once.
inline constexpr Index kLongestLine = Index{64} << 20;
inline constexpr Index kMostColumns = 2'000'000;
inline constexpr Index kMostEmptySparseRows = 10'000'000;

}  // namespace trivet::files
