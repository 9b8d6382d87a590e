// Reads delimited text as a table.
#pragma once

#include <mutex>
#include <vector>

#include "core/data/table.hpp"
#include "core/formats/contents.hpp"
#include "core/formats/delimited/layout.hpp"

namespace trivet::files {

// The text behind a table. Numbers are read at once; other cells are split out of it again when wanted.
struct TableText {
  Contents contents;
  Source source;
  Dialect dialect;
  std::vector<const char*> row_starts;

  void split_row(Index row, std::vector<RawCell>& cells) const;
  [[nodiscard]] std::vector<RawCell> split_column(Index column, const Control& control) const;

 private:
  // Where each row's next cell begins, or null past its last. Taking columns from left to right thus
  // scans the text once.
  mutable std::mutex mutex_;
  mutable std::vector<const char*> cursors_;
  mutable Index cursor_column_ = 0;
};

// A column's cells that are not numbers.
struct Tally {
  Index gaps = 0;  // placeholders too
  Index words = 0;
  std::string_view first_word;
};

Table read_delimited(Contents contents, const ReadOptions& options, const Control& control);

// Sets each column's kind and fault.
void classify_columns(Table& table, const std::vector<Tally>& tallies);
void find_ids(Table& table, const Control& control);
void refuse_row_of_totals(const Table& table);

}  // namespace trivet::files
