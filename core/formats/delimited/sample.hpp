// The start of a delimited text, from which its layout is judged.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/base/options.hpp"
#include "core/data/numbers.hpp"
#include "core/formats/delimited/gap_marks.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

// A table of no more rows was likely typed, and typed tables often begin with 0 or 0,1.
inline constexpr Index kFewRows = 20;

struct Dialect {
  char separator = ',';
  Notation notation;
  GapMarks gaps;
};

struct Record {
  const char* begin = nullptr;
  const char* end = nullptr;
  std::vector<RawCell> cells;
  bool after_empty_row = false;
};

// What a record has above the table's number columns.
struct Evidence {
  Index words = 0;
  std::vector<double> numbers;
};

// The first records of a text, less its empty rows. A "row" here is a place in `records`.
struct Sample {
  const Source* source = nullptr;
  const char* begin = nullptr;  // below the lines that `skip` passes over
  Dialect dialect;
  std::vector<Record> records;
  Index width = 0;  // the commonest number of cells
  // The rows of that width in the later half, where no title or header is expected.
  std::vector<Index> typical;
  Index filled = 0;           // the width, less the columns at the end that typical rows leave empty
  std::vector<bool> numeric;  // for each column, whether typical rows have mostly numbers there

  // Sets `filled` and `numeric`.
  void survey();

  [[nodiscard]] Index size() const { return std::ssize(records); }
  [[nodiscard]] const std::vector<RawCell>& cells(Index row) const { return records[row].cells; }
  [[nodiscard]] std::optional<double> number(const RawCell& cell) const;
  [[nodiscard]] bool is_word(const RawCell& cell) const;
  [[nodiscard]] bool all_text() const { return std::count(numeric.begin(), numeric.end(), true) == 0; }
  [[nodiscard]] Evidence evidence(Index row) const;

  // Whether every full row below `row` passes the test in `column`.
  template <class Test>
  [[nodiscard]] bool all_below(Index row, Index column, Test test) const {
    return std::all_of(records.begin() + row + 1, records.end(), [&](const Record& record) {
      return std::ssize(record.cells) != width || test(record.cells[column]);
    });
  }

  // Row names count from 0 or 1, or are distinct, and words or in quotes.
  [[nodiscard]] bool has_row_names_below(Index row) const;
  // R's write.table leaves the column of row names out of the header.
  [[nodiscard]] bool lacks_first_name(Index row) const;
  // The header that pandas gives nameless columns: 0, 1, 2, after an empty cell if the index is written.
  [[nodiscard]] bool is_counting(Index row) const;
};

// Samples the text in the dialect that the options state, or else in the one that fits it best.
Sample sample_table(const Source& source, const ReadOptions& options);

// Whether the table's top row names its columns. Where that would be a guess, it refuses the file.
bool is_header(const Sample& sample, Index top);

}  // namespace trivet::files
