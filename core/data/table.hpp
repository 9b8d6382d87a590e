// The one table of typed, named columns that every input becomes, whatever file or frame it came from.
#pragma once

#include <functional>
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
  kEmpty,   // every cell is a gap
  kTruths,  // numbers, 0 or 1, that stand for false and true
};

// Why a column that looks like numbers cannot be computed with. It is an error only once a step uses it.
enum class Fault {
  kNone,
  kStrayText,      // a few cells are words
  kDressed,        // its cells are like "$5" or "5 kg"; as classes they are text
  kNumbersAsText,  // its source holds it as text, so it may be codes; as classes it is text
  kUnreadable,     // `CellTexts::stray` says why, as of vectors that differ in length
};

struct Column {
  std::string name;  // as in the header, which may leave it empty; empty if there is no header
  ColumnKind kind = ColumnKind::kNumbers;
  Fault fault = Fault::kNone;
  bool row_names = false;  // the unnamed first column that R and pandas write
  bool id_like = false;    // distinct values under a name such as "id" or "Customer ID"

  [[nodiscard]] bool has_text() const { return kind == ColumnKind::kText || fault != Fault::kNone; }
};

// The columns that hold the numbers of one of a frame's columns of vectors.
struct ColumnGroup {
  std::string name;
  Index first = 0;
  Index count = 0;
};

// The first cell of a column that is neither a number nor a gap.
struct StrayCell {
  Index row = 0;
  std::string cure;  // such as "Write it as a plain number or NA"
};

// A table's cells as their source spelt them. The source alone decides which of them are gaps. Text is taken
// from here only when it is needed, so a column of text that no step uses costs nothing.
class CellTexts {
 public:
  virtual ~CellTexts() = default;

  // False for a column whose numbers say all.
  [[nodiscard]] virtual bool spells(Index /*column*/) const { return true; }
  // From 1, if the source has lines. It may count them, so it is for messages and not for loops.
  [[nodiscard]] virtual std::optional<Index> line_of(Index /*row*/) const { return std::nullopt; }
  [[nodiscard]] virtual std::string cell(Index row, Index column) const = 0;
  // Calls `use` with each cell that is no gap, from the top.
  virtual void visit(Index column, const Control& control,
                     const std::function<void(std::string_view)>& use) const = 0;
  // The column as `text_column` makes it.
  [[nodiscard]] virtual core::TableColumn coded(Index column, const Control& control) const = 0;
  // Of a column whose fault is kStrayText, kDressed or kUnreadable.
  [[nodiscard]] virtual StrayCell stray(Index /*column*/) const { return {}; }
};

struct Numbering;

// Copies share their cells. Rows are the source's data rows, from 0. Errors are `BadInput`, placed there.
struct Table {
  std::string name;  // of the file or the input, fit for messages
  bool has_header = false;
  bool is_array = false;            // bare numbers, which are taken as given: the column rules pass it by
  bool ends_in_empty_rows = false;  // that may be rows of gaps or no rows, whichever they were taken for
  std::vector<Column> columns;
  std::vector<ColumnGroup> groups;
  // Every number, with NaN for gaps and for the words that `text` holds. It is the source's own memory where
  // it can be, so using all of it copies nothing. Distances and a sparse matrix have no `columns`.
  core::Value cells;
  std::shared_ptr<const CellTexts> text;       // null if `cells` say all
  std::vector<std::string> notes;              // for the summary: what was skipped or assumed
  std::vector<std::string> remarks;            // that were saved with the cells; see `Block::remarks`
  std::shared_ptr<const Numbering> numbering;  // null unless the cells were bare triplets
  // For each named column, the hash of its name in small letters, and its number; sorted.
  std::vector<std::pair<std::size_t, Index>> by_name;

  // Sets `by_name`, once the columns have their names.
  void index_names();
  // Makes a column text, whatever it holds.
  void make_categorical(Index column);

  [[nodiscard]] Index rows() const { return cells.rows; }
  [[nodiscard]] Index width() const { return std::ssize(columns); }
  [[nodiscard]] bool is_spelt(Index column) const { return text && text->spells(column); }

  // By name, then by name in any letter case, then by number from 0. Throws if the name fits several.
  [[nodiscard]] std::optional<Index> find(std::string_view name_or_number) const;
  // The same, or all the columns of the group of that name. Empty if there is none.
  [[nodiscard]] std::vector<Index> find_all(std::string_view name_or_number) const;
  // As `find`, but throws with a list of the columns if there is none.
  [[nodiscard]] Index index_of(std::string_view name_or_number) const;

  // The name, or "column_3".
  [[nodiscard]] std::string column_name(Index column) const;
  // "penguins.csv:5", or "points.npy, row 3". It counts lines, so it is for messages and not for loops.
  [[nodiscard]] std::string locate(Index row) const;
  // The cell as it was typed, such as "NA" or "007". Pass it through `excerpt` for a message.
  [[nodiscard]] std::string cell_text(Index row, Index column) const;

  // A float matrix of these columns, named if there is a header; float32 if all of them are. Gaps are NaN,
  // and infinities are passed on. It shares `cells` if the columns are a whole matrix there.
  [[nodiscard]] core::Value numbers(std::span<const Index> chosen, const Control& control) const;
  // One whole, contiguous column: numbers with NaN for gaps, or text. As `classes`, a column of whole numbers
  // that are too long for float64 to tell apart is text, and so are those that `Fault` says.
  [[nodiscard]] core::TableColumn column(Index index, const Control& control, bool classes = false) const;
  // The same, as text whatever it holds.
  [[nodiscard]] core::TableColumn column_as_text(Index index, const Control& control) const;
  // The cells as square distances, less a first column of names, or as condensed ones if they are a vector.
  [[nodiscard]] core::Value distances(const Control& control) const;
};

// The table whose cells are `value`, and whose columns have its names and types.
Table table_of_value(std::string name, core::Value value);

}  // namespace trivet::files
