// An input that a program hands over in memory: an array, or the typed columns of a data frame.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/table.hpp"

namespace trivet::files {

// A column's texts, which stay in the program's memory until they are needed. Any thread may call.
class Strings {
 public:
  virtual ~Strings() = default;

  // Calls `use` for the rows first, first + step ... A gap is empty.
  virtual void visit(Index first, Index step, const std::function<void(std::string_view)>& use) const = 0;
  // As `text_column` makes it.
  [[nodiscard]] virtual core::TableColumn coded() const = 0;
  // The same texts, safe from the program's later changes; null if these are.
  [[nodiscard]] virtual std::shared_ptr<const Strings> copy() const { return nullptr; }
};

// It has numbers or strings, or both where whole numbers are too long for float64, or neither if it is empty.
struct FrameColumn {
  std::string name;
  // A contiguous vector, with NaN for gaps; or a contiguous float matrix, for a column of vectors.
  std::optional<core::Value> numbers;
  std::shared_ptr<const Strings> strings;
  bool truths = false;       // its numbers stand for false and true
  bool categorical = false;  // its type makes it text, whatever it holds, as with dates
  std::string fault;         // if not empty, why it cannot be computed with, as in "holds complex numbers"
};

struct Frame {
  Frame() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): any value is an input
  Frame(core::Value value) : whole(std::move(value)), rows(whole->rows) {}

  std::optional<core::Value> whole;  // in place of `columns`
  Index rows = 0;
  std::vector<FrameColumn> columns;
  // It is one column that stands on its own, as a Series does. Its name is then no header.
  bool lone = false;
  trivet_role role = TRIVET_ROLE_NONE;  // of the output that `columns` came from
  std::vector<std::string> remarks;     // as in `Table`
};

// Completes a column whose cells are lists of numbers, and whose strings spell them. `items` is a float
// vector of all lists, end to end. Equally long lists are vectors, and an empty one among them is a gap.
// Lists whose lengths mostly differ stay text, and a few of another length are a fault.
void set_vectors(FrameColumn& column, std::span<const Index> lengths, const core::Value& items);

// The frame under the column rules. The table shares its cells.
Table table_of_frame(const std::string& name, const Frame& frame, const Control& control);

}  // namespace trivet::files
