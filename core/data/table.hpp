// A table as it was read from a CSV or .npy file.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/base/options.hpp"
#include "core/data/value.hpp"

namespace trivet::files {

enum class ColumnKind {
  kNumbers,
  kText,
  kEmpty,  // every cell is a gap
};

struct Column {
  std::string name;  // as in the header, which may leave it empty; empty if there is no header
  ColumnKind kind = ColumnKind::kNumbers;
  bool row_names = false;  // the unnamed first column that R and pandas write
  bool id_like = false;    // distinct values under a name such as "id" or "Customer ID"
  // If not empty, the message of using this number column: it has text in a few cells, or numbers such as
  // "$5" that cannot be read. `Table::numbers` and `Table::column` throw it.
  std::string fault;
  bool dressed = false;  // the fault is of the second sort, which is none in a column of classes
};

struct TableText;

// Copies share their cells. Rows are the file's data rows, from 0. Errors are `BadInput`, placed in the file.
struct Table {
  std::string name;  // of the file, fit for messages
  bool has_header = false;
  std::vector<Column> columns;
  // Every cell, row after row, with NaN for gaps and text. It is float64, but float32 or int64 if a .npy file
  // is; a vector if that has one dimension. It is the file's own memory, so using all of it copies nothing.
  core::Value cells;
  std::vector<std::string> notes;         // for the summary: what was skipped or assumed
  std::shared_ptr<const TableText> text;  // the cells as they were typed; null for .npy
  // For each named column, the hash of its name in small letters, and its number; sorted.
  std::vector<std::pair<std::size_t, Index>> by_name;

  // Sets `by_name`, once the columns have their names.
  void index_names();

  [[nodiscard]] Index rows() const { return cells.rows; }

  // By name, then by name in any letter case, then by number from 0. Throws if the name fits several.
  [[nodiscard]] std::optional<Index> find(std::string_view name_or_number) const;
  // The same, but throws with a list of the columns if there is none.
  [[nodiscard]] Index index_of(std::string_view name_or_number) const;

  // The name, or "column_3".
  [[nodiscard]] std::string column_name(Index column) const;
  // "penguins.csv:5", or "points.npy, row 3". It counts lines, so it is for messages and not for loops.
  [[nodiscard]] std::string locate(Index row) const;
  // The cell as it was typed, such as "NA" or "007". Pass it through `excerpt` for a message.
  [[nodiscard]] std::string cell_text(Index row, Index column) const;

  // A contiguous float matrix of these columns, named if there is a header. Gaps are NaN; infinities are
  // passed on. `kept` lists the rows, if not all are wanted. With all rows and columns in order, it shares
  // `cells`.
  [[nodiscard]] core::Value numbers(std::span<const Index> chosen, const Control& control,
                                    std::optional<std::span<const Index>> kept = std::nullopt) const;
  // One whole column: float64 with NaN for gaps, or codes into sorted texts with -1 for gaps. As `classes`, a
  // dressed column is text, and so is one of whole numbers too long for float64 to tell apart.
  [[nodiscard]] core::TableColumn column(Index index, const Control& control, bool classes = false) const;
  // The cells as square distances, less a first column of names, or as condensed ones if they are a vector.
  [[nodiscard]] core::Value distances(const Control& control) const;
};

}  // namespace trivet::files
