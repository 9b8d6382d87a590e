// The columns that go into a file, and the spelling of its rows on threads, whatever its format.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/base/output_file.hpp"
#include "core/data/table.hpp"

namespace trivet::files {

class DelimitedText;

// A block with its defaults filled in.
struct Part {
  core::Value value;  // an array or a table; of a user's table, its numbers
  const Table* table = nullptr;
  const DelimitedText* typed = nullptr;  // the table's text, if its cells are copied from there
  std::vector<Index> columns;
  const std::vector<Index>* rows = nullptr;
  std::vector<std::string> names;
  bool negative_is_gap = false;

  [[nodiscard]] Index row_count() const { return rows != nullptr ? std::ssize(*rows) : value.rows; }
  [[nodiscard]] Index source_row(Index row) const { return rows != nullptr ? (*rows)[row] : row; }
  [[nodiscard]] bool is_text(Index column) const {
    return value.kind == TRIVET_TABLE && value.table[column].is_text();
  }
  [[nodiscard]] bool is_truth(Index column) const {
    return value.kind == TRIVET_TABLE && value.table[column].truths;
  }
  [[nodiscard]] bool is_integer(Index column) const {
    return (value.kind == TRIVET_TABLE ? value.table[column].dtype : value.dtype) == TRIVET_INT64;
  }
  [[nodiscard]] Index integer(Index row, Index column) const {
    if (value.kind == TRIVET_TABLE)
      return value.table[column].cells<Index>()[row * value.table[column].stride];
    return static_cast<const Index*>(value.data.get())[row * value.row_stride + column * value.column_stride];
  }
};

// Threads spell ranges of the rows, by `spell(begin, end, bytes)`, while one of them writes those before.
void write_rows(OutputFile& file, Index rows, Index row_bytes, const Control& control,
                const std::function<void(Index, Index, std::string&)>& spell);

// The fewest digits that read back as the same number.
void append_number(std::string& text, double number);
void append_number(std::string& text, Index number);

}  // namespace trivet::files
