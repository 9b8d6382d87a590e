#include "core/data/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <unordered_map>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/formats/delimited/delimited.hpp"
#include "core/formats/npy.hpp"
#include "core/formats/read.hpp"

namespace trivet::files {
namespace {

using core::TableColumn;
using core::Value;

constexpr std::string_view kNameless = "column_";

// Codes the texts of a column in sorted order. Equal texts may be spelt in several ways, as with and without
// quotes.
TableColumn encode(const std::vector<RawCell>& cells, const Source* source, const Control& control) {
  TableColumn column{.dtype = TRIVET_INT64, .data = core::allocate(std::ssize(cells) * Index{sizeof(Index)})};
  const std::span codes(column.cells<Index>(), cells.size());
  std::array<std::unordered_map<std::string_view, Index>, 2> seen;  // without quotes, and within
  std::vector<std::pair<std::string, Index>> spellings;
  for (std::size_t row = 0; row < cells.size(); ++row) {
    if (row % (1 << 16) == 0) check_stop(control);
    const auto [entry, added] = seen[cells[row].quoted ? 1 : 0].try_emplace(cells[row].text, -1);
    if (added && !is_gap(cells[row].text)) {
      if (source != nullptr) source->require_utf8(cells[row].text.data(), cells[row].text);
      entry->second = std::ssize(spellings);
      spellings.emplace_back(cells[row].unescaped(), entry->second);
    }
    codes[row] = entry->second;
  }
  std::sort(spellings.begin(), spellings.end());
  std::vector<std::string> dictionary;
  std::vector<Index> sorted_code(spellings.size());
  for (auto& [text, code] : spellings) {
    if (dictionary.empty() || dictionary.back() != text) dictionary.push_back(std::move(text));
    sorted_code[code] = std::ssize(dictionary) - 1;
  }
  for (Index& code : codes) code = code < 0 ? code : sorted_code[code];
  column.dictionary = std::make_shared<std::vector<std::string>>(std::move(dictionary));
  return column;
}

TableColumn text_column(const Table& table, Index index, const Control& control) {
  if (table.text) return encode(table.text->split_column(index, control), &table.text->source, control);
  std::vector<std::string> texts(table.rows());
  std::vector<RawCell> cells(table.rows());
  for (Index row = 0; row < table.rows(); ++row) cells[row].text = texts[row] = table.cell_text(row, index);
  return encode(cells, nullptr, control);
}

bool has_long_whole_numbers(const Table& table, Index index) {
  constexpr double kFirstInexact = 0x1p53;
  for (Index row = 0; row < table.rows(); ++row) {
    if (std::abs(table.cells(row, index)) >= kFirstInexact) {
      return table.cell_text(row, index).find_first_not_of("-0123456789") == std::string::npos;
    }
  }
  return false;
}

void require_numbers(const Table& table, Index index) {
  const Column& column = table.columns[index];
  if (!column.fault.empty()) throw BadInput(column.fault);
  if (column.kind == ColumnKind::kText) {
    throw BadInput(fmt::format("{}: {} is a column of text, where numbers are wanted.", table.name,
                               excerpt(table.column_name(index))));
  }
}

template <class From, class To>
void gather(const From* from, Index width, std::span<const Index> columns,
            std::optional<std::span<const Index>> rows, const Value& result, const Control& control) {
  To* to = result.cells<To>().data();
  for_each_range(control, result.rows, result.columns * Index{sizeof(To)}, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      const From* source = from + (rows ? (*rows)[row] : row) * width;
      std::transform(columns.begin(), columns.end(), to + row * result.columns,
                     [&](Index column) { return static_cast<To>(source[column]); });
    }
  });
}

std::vector<Index> counting(Index first, Index end) {
  std::vector<Index> numbers;
  for (; first < end; ++first) numbers.push_back(first);
  return numbers;
}

}  // namespace

void Table::index_names() {
  for (Index column = 0; column < std::ssize(columns); ++column) {
    const std::string& given = columns[column].name;
    if (!given.empty()) by_name.emplace_back(std::hash<std::string>()(lowercase(given)), column);
  }
  std::ranges::sort(by_name);
}

std::optional<Index> Table::find(std::string_view name_or_number) const {
  std::string_view wanted = trimmed(name_or_number);
  const std::string small = lowercase(wanted);
  const std::size_t hash = std::hash<std::string>()(small);
  const auto first = std::lower_bound(by_name.begin(), by_name.end(), std::pair(hash, Index{0}));
  for (const bool exact : {true, false}) {
    std::vector<Index> matches;
    for (auto entry = first; entry != by_name.end() && entry->first == hash; ++entry) {
      const std::string& given = columns[entry->second].name;
      if (exact ? given == wanted : lowercase(given) == small) matches.push_back(entry->second);
    }
    if (matches.size() == 1) return matches.front();
    if (matches.empty()) continue;
    throw BadInput(
        fmt::format("{}: columns {} and {} are both called {}. Give the number of the one you mean.", name,
                    matches[0], matches[1], excerpt(wanted)));
  }
  const bool prefixed = small.starts_with(kNameless);
  wanted.remove_prefix(prefixed ? kNameless.size() : 0);
  Index number = -1;
  const char* end = wanted.data() + wanted.size();
  const bool numbered = std::from_chars(wanted.data(), end, number).ptr == end;
  if (!numbered || number < 0 || number >= std::ssize(columns)) return std::nullopt;
  return !prefixed || columns[number].name.empty() ? std::optional(number) : std::nullopt;
}

Index Table::index_of(std::string_view name_or_number) const {
  if (const auto index = find(name_or_number)) return *index;
  constexpr std::size_t kMostListed = 20;
  std::string known = fmt::format("numbered 0 to {}", columns.size() - 1);
  for (std::size_t i = 0; has_header && i < std::min(columns.size(), kMostListed + 1); ++i) {
    known += (i == 0 ? ": " : ", ") + (i < kMostListed ? excerpt(columns[i].name) : "..");
  }
  throw BadInput(
      fmt::format("{}: there is no column {}. The columns are {}.", name, excerpt(name_or_number), known));
}

std::string Table::column_name(Index column) const {
  return columns[column].name.empty() ? fmt::format("{}{}", kNameless, column) : columns[column].name;
}

std::string Table::locate(Index row) const {
  return text ? fmt::format("{}:{}", name, line_at(text->source.text, text->row_starts[row]))
              : fmt::format("{}, row {}", name, row);
}

std::string Table::cell_text(Index row, Index column) const {
  if (!text) {
    if (cells.kind == TRIVET_TABLE && cells.table[column].dtype == TRIVET_INT64) {
      const TableColumn& own = cells.table[column];
      const Index cell = own.cells<Index>()[row];
      return !own.is_text() ? std::to_string(cell) : cell < 0 ? "NA" : (*own.dictionary)[cell];
    }
    if (cells.dtype == TRIVET_INT64)
      return std::to_string(cells.cells<Index>()[row * cells.row_stride + column * cells.column_stride]);
    return std::isnan(cells(row, column)) ? "NaN" : fmt::format("{}", cells(row, column));
  }
  std::vector<RawCell> record;
  text->split_row(row, record);
  return column < std::ssize(record) ? record[column].unescaped() : "";
}

Value Table::numbers(std::span<const Index> chosen, const Control& control,
                     std::optional<std::span<const Index>> kept) const {
  for (const Index index : chosen) require_numbers(*this, index);
  const auto is_all = [](std::span<const Index> list, Index count) {
    return std::ssize(list) == count &&
           std::adjacent_find(list.begin(), list.end(), std::greater_equal()) == list.end();
  };
  Value result = cells;
  result.kind = TRIVET_MATRIX;
  if (cells.dtype == TRIVET_INT64 || !is_all(chosen, cells.columns) || (kept && !is_all(*kept, rows()))) {
    const trivet_dtype dtype = cells.dtype == TRIVET_FLOAT32 ? TRIVET_FLOAT32 : TRIVET_FLOAT64;
    result = new_matrix(dtype, kept ? std::ssize(*kept) : rows(), std::ssize(chosen), name, control);
    with_cells(cells.dtype, cells.data.get(), [&]<class From>(const From* from) {
      using To = std::conditional_t<std::is_same_v<From, float>, float, double>;
      gather<From, To>(from, cells.columns, chosen, kept, result, control);
    });
  }
  for (std::size_t i = 0; has_header && i < chosen.size(); ++i)
    result.column_names.push_back(column_name(chosen[i]));
  return result;
}

TableColumn Table::column(Index index, const Control& control, bool classes) const {
  const Column& facts = columns[index];
  TableColumn result;
  if (facts.kind == ColumnKind::kText ||
      (classes && (facts.dressed || has_long_whole_numbers(*this, index)))) {
    result = text_column(*this, index, control);
  } else {
    require_numbers(*this, index);
    result.data = core::allocate(rows() * Index{sizeof(double)});
    for (Index row = 0; row < rows(); ++row) result.cells<double>()[row] = cells(row, index);
  }
  result.name = column_name(index);
  return result;
}

Value Table::distances(const Control& control) const {
  const Column& first = columns.front();
  const bool named =
      cells.columns > 1 && (first.row_names || first.id_like || first.kind == ColumnKind::kText ||
                            (has_header && cells.columns == rows() + 1 && rows() > 2));
  Value result = numbers(counting(named ? 1 : 0, cells.columns), control);
  const bool one_distance = result.cell_count() == 1 && (cells.kind == TRIVET_VECTOR || result(0, 0) != 0);
  if (result.rows == result.columns && !one_distance) {
    result.kind = TRIVET_SQUARE;
    return result;
  }
  const Index count = result.cell_count();
  const Index order = std::llround((1 + std::sqrt(1 + 8 * static_cast<double>(count))) / 2);
  if (std::min(result.rows, result.columns) != 1 || order * (order - 1) / 2 != count) {
    throw BadInput(fmt::format(
        "{}: has {} rows of {} numbers. Distances between n rows are n by n, or one column of n(n - 1)/2.",
        name, result.rows, result.columns));
  }
  return {.kind = TRIVET_CONDENSED,
          .dtype = result.dtype,
          .rows = order,
          .columns = order,
          .data = result.data,
          .row_stride = result.columns == 1 ? result.row_stride : result.column_stride,
          .column_stride = 1};
}

Table read_table(Contents contents, const ReadOptions& options, const Control& control) {
  Table table = contents.bytes.view().starts_with(kNpyMagic)
                    ? read_npy(std::move(contents), control)
                    : read_delimited(std::move(contents), options, control);
  for (const std::string& name : options.categorical) {
    Column& column = table.columns[table.index_of(name)];
    column.kind = ColumnKind::kText;
    column.fault.clear();
    column.dressed = false;
  }
  return table;
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options, const Control& control) {
  return read_table(load(path, control), options, control);
}

}  // namespace trivet::files
