// Reads tables from strings, and shows them as strings.
#pragma once

#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <map>
#include <sstream>
#include <string>

#include "core/data/csr.hpp"
#include "core/formats/read.hpp"

namespace trivet::files {

// Tiny pieces on several threads: even a short text is cut at nearly every line.
inline const Control kInPieces{.threads = 3, .piece_bytes = 8};

inline Table table_of(std::string_view bytes, const ReadOptions& options = {},
                      const Control& control = kInPieces) {
  return read_table(load("t", bytes, control), options, control);
}

inline core::Value sparse_of(std::string_view bytes, const Control& control = kInPieces) {
  return read_table(load("m", bytes, control), {}, control).cells;
}

using Entries = std::map<std::pair<Index, Index>, double>;

inline Entries entries_of(const core::Value& matrix) {
  Entries entries;
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index at = row_offsets(matrix)[row]; at < row_offsets(matrix)[row + 1]; ++at) {
      const std::pair<Index, Index> place(row, column_indices(matrix)[at]);
      EXPECT_TRUE(entries.empty() || entries.rbegin()->first < place) << "columns ascend and do not repeat";
      entries[place] = matrix.cells<double>()[at];
    }
  }
  return entries;
}

// "x=1,2 kind=<a>,<b>", without the columns of row names and ids.
inline std::string shown(const Table& table) {
  std::ostringstream text;
  text.precision(15);
  for (Index index = 0; index < std::ssize(table.columns); ++index) {
    if (table.columns[index].row_names || table.columns[index].id_like) continue;
    const auto column = table.column(index, kInPieces);
    text << (text.tellp() > 0 ? " " : "") << table.columns[index].name << '=';
    for (Index row = 0; row < table.rows(); ++row) {
      text << (row > 0 ? "," : "");
      if (column.is_text() ? column[row] < 0 : std::isnan(column[row])) {
        text << "NA";
      } else if (column.is_text()) {
        text << '<' << column.dictionary->at(static_cast<std::size_t>(column[row])) << '>';
      } else {
        text << column[row];
      }
    }
  }
  return text.str();
}

// The message with which `work` ends, which must have this status.
inline std::string refusal(const std::function<void()>& work, trivet_status status = TRIVET_BAD_INPUT) {
  try {
    work();
  } catch (const Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    return error.what();
  }
  return "accepted";
}

}  // namespace trivet::files
