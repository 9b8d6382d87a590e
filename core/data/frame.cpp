#include "core/data/frame.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

#include "core/base/text.hpp"
#include "core/data/column_rules.hpp"
#include "core/data/numbers.hpp"

namespace trivet::files {
namespace {

using core::TableColumn;
using core::Value;

class FrameTexts : public CellTexts {
 public:
  std::string table_name;
  std::map<Index, FrameColumn> columns;  // those with strings or a fault, by their places in the table

  [[nodiscard]] bool spells(Index column) const override {
    return columns.contains(column) && columns.at(column).strings;
  }

  [[nodiscard]] std::string cell(Index row, Index column) const override {
    constexpr Index kPastAnyEnd = Index{1} << 60;
    std::string cell;
    columns.at(column).strings->visit(row, kPastAnyEnd, [&](std::string_view text) { cell = text; });
    return cell;
  }

  void visit(Index column, const Control& /*control*/,
             const std::function<void(std::string_view)>& use) const override {
    columns.at(column).strings->visit(0, 1, [&](std::string_view text) {
      if (!text.empty()) use(text);
    });
  }

  [[nodiscard]] TableColumn coded(Index column, const Control& /*control*/) const override {
    TableColumn result = columns.at(column).strings->coded();
    if (std::ranges::all_of(*result.dictionary, is_utf8)) return result;
    throw BadInput(fmt::format("{}: a text in {} holds a zero byte, or is not valid Unicode.", table_name,
                               excerpt(columns.at(column).name)));
  }

  [[nodiscard]] StrayCell stray(Index column) const override { return {.cure = columns.at(column).fault}; }
};

// A column with no numbers reads as NaN in every row.
TableColumn no_numbers(std::string name) {
  static double gap = std::nan("");
  return {.name = std::move(name), .data = core::Storage(core::Storage(), &gap), .stride = 0};
}

// Counts texts as a file's reader counts cells. The likes of "NA" are words, except among numbers or truths.
class TextTally {
 public:
  void add(std::string_view text, Index times) {
    if (text.empty()) return;
    if (is_gap(text) || is_placeholder(text)) {
      (is_gap(text) ? gaps_ : placeholders_) += times;
    } else if (!begins_as_word(text) && read_number(text, {})) {
      tally_.numbers += times;
    } else {
      tally_.words += times;
      tally_.truths += read_truth(text) ? times : 0;
      if (tally_.sampled_words.size() < kMostSampled) tally_.sampled_words.emplace_back(text);
    }
  }

  [[nodiscard]] Column classified(Column column) {
    if (tally_.numbers == 0) tally_.words += placeholders_ + (tally_.truths == 0 ? gaps_ : 0);
    classify_column(column, tally_);
    return column;
  }

 private:
  static constexpr std::size_t kMostSampled = 100;

  Tally tally_{.held_as_text = true};
  Index gaps_ = 0;
  Index placeholders_ = 0;
};

// Plain text shows in a sample. Any other column is gone through.
void classify_strings(Table& table, Index index, const Strings& strings) {
  Column& column = table.columns[index];
  TextTally sample;
  strings.visit(0, sampling_step(table.rows()), [&](std::string_view text) { sample.add(text, 1); });
  if (sample.classified(column).kind == ColumnKind::kText) return table.make_categorical(index);
  const TableColumn coded = strings.coded();
  const std::span codes(coded.cells<Index>(), table.rows());
  const std::vector<std::string>& texts = *coded.dictionary;
  std::vector<Index> counts(texts.size());
  for (const Index code : codes) {
    if (code >= 0) ++counts[code];
  }
  TextTally whole;
  for (std::size_t code = 0; code < texts.size(); ++code) whole.add(texts[code], counts[code]);
  column = whole.classified(column);
  if (column.kind != ColumnKind::kTruths) return;
  const Value truths = Value::vector(TRIVET_FLOAT64, table.rows());
  std::ranges::transform(codes, truths.cells<double>().begin(),
                         [&](Index code) { return code < 0 ? NAN : read_truth(texts[code]).value_or(NAN); });
  table.cells.table[index] = {.name = column.name, .data = truths.data, .truths = true};
}

bool is_all_gaps(const Table& table, Index column) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (!std::isnan(table.cells(row, column))) return false;
  }
  return true;
}

// The numbers of a column of vectors become the columns NAME[0], NAME[1] ...
Table table_of_columns(const std::string& name, const Frame& frame) {
  const auto texts = std::make_shared<FrameTexts>();
  texts->table_name = name;
  std::vector<TableColumn> columns;
  std::vector<ColumnGroup> groups;
  std::vector<Index> categorical;
  for (const FrameColumn& given : frame.columns) {
    const std::string label(frame.lone ? "" : trimmed(given.name));
    const Index place = std::ssize(columns);
    if (given.strings || !given.fault.empty()) texts->columns.emplace(place, given);
    // A column on its own is meant as it is given: its numbers as numbers, and its text as text.
    if (frame.lone ? given.strings && !given.numbers : given.categorical) categorical.push_back(place);
    if (!given.numbers) {
      columns.push_back(no_numbers(label));
      continue;
    }
    const Value& numbers = *given.numbers;
    const bool vectors = numbers.kind == TRIVET_MATRIX && !label.empty();
    if (vectors) groups.push_back({label, place, numbers.columns});
    for (Index c = 0; c < numbers.columns; ++c) {
      char* first = static_cast<char*>(numbers.data.get()) + c * core::dtype_bytes(numbers.dtype);
      columns.push_back({.name = vectors ? fmt::format("{}[{}]", label, c) : label,
                         .dtype = numbers.dtype,
                         .data = core::Storage(numbers.data, first),
                         .truths = given.truths,
                         .stride = numbers.columns});
    }
  }
  Table table = table_of_value(name, Value::table_of(frame.rows, std::move(columns)));
  table.groups = std::move(groups);
  if (!texts->columns.empty()) table.text = texts;
  if (table.has_header) table.columns.front().row_names = table.columns.front().name.empty();
  for (const Index place : categorical) table.make_categorical(place);
  for (const auto& [place, given] : texts->columns) {
    if (!given.fault.empty()) {
      table.columns[place].fault = Fault::kUnreadable;
    } else if (!given.numbers && !table.columns[place].has_text()) {
      classify_strings(table, place, *given.strings);
    }
  }
  return table;
}

}  // namespace

void set_vectors(FrameColumn& column, std::span<const Index> lengths, const Value& items) {
  std::map<Index, Index> rows_of_length;
  Index filled = 0;
  for (const Index length : lengths) {
    if (length == 0) continue;
    ++rows_of_length[length];
    ++filled;
  }
  column.categorical = true;
  if (filled == 0) return;
  const auto [width, alike] = *std::ranges::max_element(rows_of_length, {}, [](auto& e) { return e.second; });
  if (2 * alike < filled) return;
  column.categorical = false;
  const auto odd = std::ranges::find_if(lengths, [width = width](Index n) { return n != 0 && n != width; });
  if (odd != lengths.end()) {
    column.fault = fmt::format("holds vectors of {}, but one of {} in row {}", counted(width, "number"), *odd,
                               odd - lengths.begin());
    return;
  }
  column.strings.reset();
  const Index rows = std::ssize(lengths);
  if (filled == rows) {
    column.numbers = Value{.dtype = items.dtype,
                           .rows = rows,
                           .columns = width,
                           .data = items.data,
                           .row_stride = width,
                           .column_stride = 1};
    return;
  }
  column.numbers = Value::matrix(items.dtype, rows, width);
  with_cells(items.dtype, items.data.get(), [&, width = width]<class T>(const T* from) {
    T* to = column.numbers->cells<T>().data();
    for (const Index length : lengths) {
      to = length == 0 ? std::fill_n(to, width, std::numeric_limits<T>::quiet_NaN())
                       : std::copy_n(std::exchange(from, from + width), width, to);
    }
  });
}

Table table_of_frame(const std::string& name, const Frame& frame, const Control& control) {
  Table table = frame.whole ? table_of_value(name, *frame.whole) : table_of_columns(name, frame);
  if (!frame.whole) table.cells.role = frame.role;
  table.remarks = frame.remarks;
  for (Index index = 0; table.has_header && index < table.width(); ++index) {
    Column& column = table.columns[index];
    if (!column.has_text() && is_all_gaps(table, index)) column.kind = ColumnKind::kEmpty;
  }
  apply_table_rules(table, control);
  return table;
}

}  // namespace trivet::files
