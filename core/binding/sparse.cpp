#include "core/binding/sparse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/binding/gaps.hpp"
#include "core/binding/remarks.hpp"
#include "core/data/column_names.hpp"
#include "core/data/column_rules.hpp"
#include "core/data/csr.hpp"
#include "core/data/gather.hpp"
#include "core/data/numbers.hpp"
#include "core/data/text_column.hpp"

namespace trivet::core {
namespace {

using files::Table;

Value sparse_of_dense(const Value& dense, const std::string& name, const files::Control& control) {
  const auto for_each_entry = [&](auto use) {
    with_cells(dense.dtype, dense.data.get(), [&](const auto* cells) {
      for (Index row = 0; row < dense.rows; ++row) {
        files::check_stop(control);
        for (Index column = 0; column < dense.columns; ++column) {
          const auto cell = cells[row * dense.row_stride + column * dense.column_stride];
          if (cell != 0) use(row, column, static_cast<double>(cell));
        }
      }
    });
  };
  std::vector<Index> offsets(dense.rows + 1);
  for_each_entry([&](Index row, Index /*column*/, double /*cell*/) { ++offsets[row + 1]; });
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  Value matrix = Value::sparse(dense.rows, dense.columns, offsets.back());
  std::ranges::copy(offsets, files::row_offsets(matrix).begin());
  for_each_entry([columns = files::column_indices(matrix), values = matrix.cells<double>().data()](
                     Index /*row*/, Index column, double cell) mutable {
    *columns++ = static_cast<std::int32_t>(column);
    *values++ = cell;
  });
  check_sparse(matrix, name, control);
  return matrix;
}

// The two columns whose names say that they hold the ends of edges; else none.
std::vector<Index> named_ends(const Table& table, const std::vector<Index>& columns) {
  const auto from = column_called(table, columns, {"from", "source", "src", "origin", "node1", "u", "row"});
  const auto to = column_called(table, columns, {"to", "target", "dst", "destination", "node2", "v", "col"});
  return from && to && from != to ? std::vector{*from, *to} : std::vector<Index>();
}

// A table of two or three rows may be as square as a matrix.
bool is_edge_list(const Source& source, const std::vector<Index>& columns, const files::Control& control) {
  const Table& table = *source.data.table;
  const Index width = std::ssize(columns);
  if (table.is_array || width < 2) return false;
  const bool words = table.columns[columns[0]].has_text();
  if (words && !table.columns[columns[1]].has_text() && width == table.rows() + 1) return false;  // row names
  if (width != table.rows() || words) return true;
  if (table.columns.front().row_names && table.columns.front().has_text()) return false;
  if (width <= 3 && !named_ends(table, columns).empty()) return true;
  if (width > 3 || (source.in_memory && files::lacks_names(table))) return false;
  const Value square = table.numbers(columns, control);
  bool symmetric = true;
  bool hollow = true;
  for (Index row = 0; row < width; ++row) {
    hollow &= square(row, row) == 0;
    for (Index column = 0; column < row; ++column) symmetric &= square(row, column) == square(column, row);
  }
  if (symmetric == hollow) return !symmetric;
  refuse(table.name,
         "this may be a square matrix or a list of edges. Call its first columns from and to if it "
         "lists edges, or give the matrix as Matrix Market.");
}

// The ends, then the weight if there is one.
std::vector<Index> edge_columns(const Table& table, const std::vector<Index>& columns) {
  std::vector<Index> chosen = named_ends(table, columns);
  const bool named = !chosen.empty();
  if (!named) chosen = {columns[0], columns[1]};
  std::vector<Index> rest = columns;
  std::erase_if(rest, [&](Index column) { return column == chosen[0] || column == chosen[1]; });
  std::optional<Index> weight = column_called(table, rest, {"weight", "weights"});
  if (named)
    std::erase_if(rest, [&](Index c) {
      return table.columns[c].kind == files::ColumnKind::kText || table.columns[c].id_like;
    });
  if (!weight && rest.size() == 1) weight = rest.front();
  if ((!weight && !rest.empty()) || (!named && rest.size() > 1)) {
    refuse(table.name,
           fmt::format("it has {} and {}, so it is neither a square matrix nor plainly a list of edges. "
                       "List the two ends, and any weight, in columns.",
                       counted(table.rows(), "row"), counted(std::ssize(columns), "column")));
  }
  if (weight) chosen.push_back(*weight);
  return chosen;
}

// The distinct ids of both ends, ascending, and for each edge's two ends in turn its place among them.
struct Nodes {
  TableColumn ids;
  Index count = 0;
  std::vector<Index> ends;
};

Nodes numbered_nodes(const Table& table, const std::array<TableColumn, 2>& sides) {
  std::vector<Index> ends(2 * table.rows());
  for (Index end = 0; end < std::ssize(ends); ++end) {
    const TableColumn& side = sides[end % 2];
    const double id = side[end / 2];
    if (id != std::floor(id) || (side.dtype != TRIVET_INT64 && std::abs(id) >= files::kFirstInexact)) {
      refuse(table.locate(end / 2),
             fmt::format("{} is {}, but the ends of an edge are whole numbers or words.",
                         files::excerpt(side.name), id));
    }
    ends[end] = side.dtype == TRIVET_INT64 ? side.cells<Index>()[end / 2] : static_cast<Index>(id);
  }
  std::vector<Index> ids = ends;
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (Index& end : ends) end = std::ranges::lower_bound(ids, end) - ids.begin();
  return {{.dtype = TRIVET_INT64, .data = vector_of(ids).data}, std::ssize(ids), std::move(ends)};
}

// In a file of words alone, the reader takes the first row for a header unless both its words come again.
bool header_is_edge(const Source& source, const std::vector<Index>& columns,
                    const std::vector<std::string>& ids) {
  const Table& table = *source.data.table;
  if (source.in_memory || source.states_header || !table.has_header || table.width() > 2) return false;
  if (!table.columns[0].has_text() || !table.columns[1].has_text() || !named_ends(table, columns).empty())
    return false;
  const auto is_id = [&](Index column) { return std::ranges::count(ids, table.columns[column].name) > 0; };
  if (is_id(0) || is_id(1)) return true;
  if (column_called(table, columns, {"id", "id1", "name", "name1", "node", "user", "user1"})) return false;
  refuse(table.name,
         fmt::format("the first row, {} and {}, may be a header or an edge. Set header to true or false.",
                     files::excerpt(table.column_name(0)), files::excerpt(table.column_name(1))));
}

Nodes named_nodes(const Source& source, const std::vector<Index>& columns,
                  const std::array<TableColumn, 2>& sides) {
  std::vector<std::string> texts = *sides[0].dictionary;
  texts.insert(texts.end(), sides[1].dictionary->begin(), sides[1].dictionary->end());
  std::vector<Index> codes;
  for (Index row = 0; row < source.data.table->rows(); ++row) {
    codes.push_back(sides[0].cells<Index>()[row]);
    codes.push_back(sides[1].cells<Index>()[row] + std::ssize(*sides[0].dictionary));
  }
  if (header_is_edge(source, columns, texts)) {
    for (const TableColumn& side : sides) {
      codes.push_back(std::ssize(texts));
      texts.push_back(side.name);
    }
  }
  const Value ends = vector_of(codes);
  TableColumn ids = files::text_column(ends.data, ends.rows, std::move(texts));
  const Index count = std::ssize(*ids.dictionary);
  ids.data = vector_of(first_numbers(count)).data;
  return {ids, count, {ends.cells<Index>().begin(), ends.cells<Index>().end()}};
}

Nodes nodes_of(const Source& source, const std::vector<Index>& columns, const files::Control& control) {
  const Table& table = *source.data.table;
  std::array<TableColumn, 2> sides;
  bool words = table.columns[columns[0]].has_text() || table.columns[columns[1]].has_text();
  for (int side = 0; side < 2 && !words; ++side)
    words = (sides[side] = table.column(columns[side], control, true)).is_text();
  for (int side = 0; side < 2; ++side) {
    if (words) sides[side] = table.column_as_text(columns[side], control);
    for (Index row = 0; row < table.rows(); ++row) {
      if (words ? sides[side][row] < 0 : std::isnan(sides[side][row]))
        refuse(table.locate(row),
               fmt::format("{} is missing. Remove the edge.", files::excerpt(sides[side].name)));
    }
  }
  return words ? named_nodes(source, columns, sides) : numbered_nodes(table, sides);
}

// An edge has no direction, and counts once however often it is listed.
Value adjacency_of(const Table& table, const Nodes& nodes, const std::optional<TableColumn>& weights,
                   const files::Control& control) {
  if (nodes.count > std::numeric_limits<std::int32_t>::max()) refuse(table.name, "it has too many nodes.");
  std::vector<std::array<Index, 3>> edges;  // the higher node, the lower node and the row
  for (Index row = 0; 2 * row < std::ssize(nodes.ends); ++row) {
    const auto [low, high] = std::minmax(nodes.ends[2 * row], nodes.ends[2 * row + 1]);
    edges.push_back({high, low, row});
  }
  std::ranges::sort(edges);
  std::vector<files::Entry> entries;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    const auto [high, low, row] = edges[i];
    const double weight = weights ? (*weights)[row] : 1;
    if (!std::isfinite(weight) || weight < 0)
      refuse(table.locate(row),
             fmt::format("the weight is {}, but must be a finite number, at least 0.", weight));
    if (entries.empty() || entries.back().row != high || entries.back().column != low) {
      entries.push_back({static_cast<std::int32_t>(high), static_cast<std::int32_t>(low), weight});
    } else if (entries.back().value != weight) {
      refuse(table.locate(row),
             fmt::format("this edge weighs {} here, but {} at {}. Give each pair one weight.", weight,
                         entries.back().value, table.locate(edges[i - 1][2])));
    }
  }
  return files::assemble({files::Run(entries)}, {nodes.count, nodes.count, 1}, table.name, control);
}

void bind_edges(Binding& binding, const Source& source, const std::vector<Index>& given,
                const files::Control& control) {
  const Table& table = *source.data.table;
  const std::vector<Index> columns = edge_columns(table, given);
  const Nodes nodes = nodes_of(source, columns, control);
  const auto weights = columns.size() > 2 ? std::optional(table.column(columns[2], control)) : std::nullopt;
  if (weights && weights->is_text())
    refuse(table.name,
           fmt::format("the weight {} is text. Name it in exclude.", files::excerpt(weights->name)));
  binding.value = adjacency_of(table, nodes, weights, control);
  binding.columns.used = columns;
  binding.rows = binding.data.rows = rows_of_nodes(table.name, nodes.ids, nodes.count);
  binding.notes.push_back(fmt::format("read as a list of edges between {}, in the order of their ids",
                                      counted(nodes.count, "node")));
}

}  // namespace

// A name like "from_id" is no reason to leave an edge's end out.
std::vector<Index> given_columns(const Source& source) {
  const Table& table = *source.data.table;
  std::vector<Index> columns = source.columns.empty() ? first_numbers(table.width()) : source.columns;
  std::erase_if(columns, [&](Index column) {
    return source.excluded.contains(column) ||
           (source.columns.empty() && (table.columns[column].row_names || source.id == column));
  });
  return columns;
}

std::optional<Index> column_called(const Table& table, const std::vector<Index>& columns,
                                   std::initializer_list<std::string_view> words) {
  for (const Index column : columns) {
    const std::vector<std::string> own = files::words_of(table.columns[column].name);
    if (std::ranges::find_first_of(own, words) != own.end()) return column;
  }
  return std::nullopt;
}

void bind_sparse(Binding& binding, const Argument& argument, const Source& source,
                 const files::Control& control) {
  const Table& table = *source.data.table;
  binding.value = table.cells;
  if (table.cells.kind == TRIVET_SPARSE) {
    if (const RowList kept = kept_rows_in(table)) keep_rows(binding, *kept, control);
    return;
  }
  std::vector<Index> columns = given_columns(source);
  if (argument.may_be_edges && is_edge_list(source, columns, control))
    return bind_edges(binding, source, columns, control);
  if (std::ssize(columns) == table.rows() + 1 && table.columns[columns.front()].has_text())
    columns.erase(columns.begin());
  if (std::ssize(columns) != table.rows() && !table.is_array) {
    const bool complex =
        columns.size() == 4 || columns.size() == 6 ||
        (!columns.empty() && table.cell_text(0, columns.back()).find_first_of("ij") != std::string::npos);
    refuse(table.name,
           fmt::format("{} takes a sparse matrix, a square table or triplets, but this has {} and {}. {}",
                       binding.name, counted(table.rows(), "row"), counted(std::ssize(columns), "column"),
                       complex ? "If those are complex entries, only real ones are read; else list the "
                                 "triplets' columns in columns, or save the matrix as Matrix Market."
                               : "Save the matrix as Matrix Market, with scipy.io.mmwrite or R's writeMM."));
  }
  binding.value = sparse_of_dense(table.numbers(columns, control), table.name, control);
}

void check_sparse(const Value& matrix, const std::string& name, const files::Control& control) {
  const std::span<const Index> offsets = files::row_offsets(matrix);
  if (offsets.front() != 0 || offsets.back() != matrix.entries || !std::ranges::is_sorted(offsets))
    refuse(name, "the row offsets must ascend from 0 to the number of entries.");
  const std::int32_t* columns = files::column_indices(matrix);
  const std::span<const double> values = matrix.cells<double>();
  const Index row_bytes = matrix.entries / matrix.rows * Index{sizeof(double) + sizeof(std::int32_t)};
  files::for_each_range(control, matrix.rows, row_bytes, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      std::int32_t previous = -1;
      for (Index at = offsets[row]; at < offsets[row + 1]; previous = columns[at++]) {
        if (columns[at] > previous && columns[at] < matrix.columns && std::isfinite(values[at])) continue;
        refuse(fmt::format("{}, row {}, column {}", name, row, columns[at]),
               std::isfinite(values[at]) ? "a row's columns must ascend, and lie within the matrix."
                                         : fmt::format("{} is not a finite number.", values[at]));
      }
    }
  });
}

}  // namespace trivet::core
