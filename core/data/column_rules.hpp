// The column rules: what a table's columns are, be they numbers, truths, text, ids or numbers gone wrong.
// Files and frames alike pass through here, and docs/files.md states the rules for users.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/data/table.hpp"

namespace trivet::files {

// What a source found in a column's cells that are no gaps.
struct Tally {
  Index numbers = 0;
  Index words = 0;
  Index truths = 0;                        // those of the words that `read_truth` knows
  std::vector<std::string> sampled_words;  // those in every `sampling_step`th row
  bool held_as_text = false;               // the source has types, and says that this column is text
};

// So many rows apart, about a hundred rows from all over a table are sampled.
inline Index sampling_step(Index rows) { return 1 + rows / 100; }

// Sets the column's kind and fault.
void classify_column(Column& column, const Tally& tally);

// The rules that look at the whole table, once its columns have their kinds: marks the ids and the row names,
// and refuses a last row that is the total of the others.
void apply_table_rules(Table& table, const Control& control);

// Whether the first column has no name of the user's, and counts so many rows that it may only number them.
bool may_number_the_rows(const Table& table);

// Whether the columns are called 0, 1, 2 ..., as pandas calls those with no names, or have no names at all.
bool lacks_names(const Table& table);

// The first row in which two equally long columns differ, or -1. 7 equals "007", and a gap equals a gap.
Index first_difference(const Table& a, Index column_a, const Table& b, Index column_b,
                       const Control& control);

}  // namespace trivet::files
