#include "core/output/blocks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/binding/remarks.hpp"
#include "core/data/csr.hpp"
#include "core/data/gather.hpp"
#include "core/data/numbers.hpp"
#include "trivet/abi.h"

namespace trivet::core {
namespace {

using files::Block;

std::vector<std::string> column_names_of(const Value& value, const std::string& stem) {
  if (value.kind == TRIVET_VECTOR) return {stem};
  std::vector<std::string> names;
  for (Index c = 0; c < value.columns; ++c) {
    std::string name = value.kind == TRIVET_TABLE   ? value.table[c].name
                       : value.column_names.empty() ? std::to_string(c)
                                                    : value.column_names[c];
    const bool bare = name.find_first_not_of("0123456789.-") == std::string::npos;
    names.push_back(bare ? fmt::format("{}_{}", stem, name) : std::move(name));
  }
  return names;
}

// Some columns of a table, or all if none are listed. What was read from a file keeps its text.
Block table_block(const files::Table& table, std::vector<Index> columns, RowList rows) {
  if (!has_columns(table.cells))
    return {.value = table.cells, .columns = std::move(columns), .rows = std::move(rows)};
  return {.table = &table, .columns = std::move(columns), .rows = std::move(rows)};
}

Block id_block(const Origin& origin, RowList rows, const std::string& name) {
  Block block = table_block(*origin.table, {*origin.id}, std::move(rows));
  block.names = {name};
  return block;
}

void add_centers(std::vector<Block>& blocks, const Data& data) {
  const Centers& centers = *data.centers;
  const Origin& origin = *data.refers_to.front().origin;
  const auto rows = std::make_shared<std::vector<Index>>(centers.rows);
  if (origin.records) {
    blocks.push_back(table_block(*origin.table, {}, rows));
  } else {
    blocks.push_back({.value = vector_of(*rows), .names = {"row"}});
    if (origin.shows_id()) blocks.push_back(id_block(origin, rows, "id"));
  }
  blocks.push_back({.value = vector_of(first_numbers(std::ssize(*rows))), .names = {"cluster"}});
  if (!centers.sizes.empty()) blocks.push_back({.value = vector_of(centers.sizes), .names = {"size"}});
}

// For each column, the origin whose ids are shown beside it, or null.
std::vector<const Origin*> origins_of_ids(const Data& data) {
  const Value& value = data.value();
  std::vector<const Origin*> origins(value.columns);
  if (value.role == TRIVET_ROLE_CONDENSED_TREE)
    origins[1] = data.refers_to.front().origin.get();  // the child
  const bool in_table = value.kind == TRIVET_TABLE;
  for (Index c = 0, input = 0; value.role == TRIVET_ROLE_ROW_NUMBERS && c < value.columns; ++c) {
    if (in_table ? value.table[c].dtype == TRIVET_INT64 && !value.table[c].is_text()
                 : value.dtype == TRIVET_INT64)
      origins[c] =
          data.refers_to[in_table ? std::min(input++, std::ssize(data.refers_to) - 1) : 0].origin.get();
  }
  std::ranges::replace_if(
      origins, [](const Origin* origin) { return origin != nullptr && !origin->shows_id(); }, nullptr);
  return origins;
}

// Each column of row numbers, followed by the ids of those rows.
void add_with_ids(std::vector<Block>& blocks, const Block& whole, const std::vector<const Origin*>& origins) {
  const Value& value = whole.value;
  const Index count = whole.rows ? std::ssize(*whole.rows) : value.rows;
  for (Index c = 0; c < value.columns; ++c) {
    blocks.push_back({.value = value,
                      .columns = {c},
                      .rows = whole.rows,
                      .names = {whole.names[c]},
                      .negative_is_gap = whole.negative_is_gap});
    if (origins[c] == nullptr) continue;
    const Origin& origin = *origins[c];
    auto rows = std::make_shared<std::vector<Index>>(count);
    for (Index i = 0; i < count; ++i) {
      const Index position = whole.rows ? (*whole.rows)[i] : i;
      const Index number = position < 0 ? -1 : static_cast<Index>(value(position, c));
      (*rows)[i] = number < origin.rows ? number : -1;  // a condensed tree's clusters have no id
    }
    blocks.push_back(id_block(origin, rows, whole.names[c] + "_id"));
  }
}

// In int64 a dropped row would be -1, which may be a class, or noise.
Value with_room_for_gaps(const Value& classes) {
  if (classes.kind == TRIVET_TABLE && classes.table[0].is_text()) return classes;
  const Value floats = Value::vector(TRIVET_FLOAT64, classes.rows);
  for (Index row = 0; row < classes.rows; ++row) {
    if (std::abs(classes(row)) >= files::kFirstInexact) return classes;
    floats.cells<double>()[row] = classes(row);
  }
  return floats;
}

void add_output(std::vector<Block>& blocks, const Data& data, const std::string& stem, bool as_text,
                const files::Control& control) {
  const Value& value = data.value();
  if (!has_columns(value)) {
    blocks.push_back(
        {.value = with_dropped_rows(data, as_text, control), .stem = stem, .remarks = remarks_on(data)});
    return;
  }
  if (data.centers && as_text) return add_centers(blocks, data);
  Block block{.value = value,
              .rows = data.rows.positions(),
              .names = column_names_of(value, stem),
              .negative_is_gap = value.role == TRIVET_ROLE_ROW_NUMBERS || value.role == TRIVET_ROLE_CLUSTERS,
              .remarks = remarks_on(data)};
  const bool uses_minus_one =
      value.role == TRIVET_ROLE_CLASSES || value.role == TRIVET_ROLE_CLUSTERS_OR_NOISE;
  if (uses_minus_one && block.rows && !as_text) block.value = with_room_for_gaps(value);
  const std::vector<const Origin*> origins = origins_of_ids(data);
  if (as_text && std::ranges::count(origins, nullptr) < value.columns)
    return add_with_ids(blocks, block, origins);
  blocks.push_back(std::move(block));
}

// The graph with an empty row for each dropped query, and an empty column for each dropped point.
Value graph_in_origins(const Value& graph, const Rows& queries, const Rows& points) {
  const Sparse kept(graph.cells_abi());
  Value whole = graph;
  if (queries.kept) {
    const Value offsets = Value::vector(TRIVET_INT64, queries.origin->rows + 1);
    for (Index row = 0, position = 0; row < offsets.rows; ++row) {
      offsets.cells<Index>()[row] = kept.row_offsets[position];
      if (position < kept.rows && queries[position] == row) ++position;
    }
    whole.rows = queries.origin->rows;
    whole.row_offsets = offsets.data;
  }
  if (points.kept) {
    whole.columns = points.origin->rows;
    whole.column_indices = allocate(graph.entries * Index{sizeof(std::int32_t)});
    std::ranges::transform(kept.column_indices, files::column_indices(whole),
                           [&](std::int32_t column) { return static_cast<std::int32_t>(points[column]); });
  }
  return whole;
}

// A step's column whose name another column has becomes STEP.NAME; the user's own keep theirs.
void qualify_repeated_names(std::vector<Block>& blocks, const std::vector<std::string>& owners) {
  std::map<std::string, int> uses;
  for (const Block& block : blocks) {
    for (const std::string& name : block.names) ++uses[name];
    if (block.table == nullptr || !block.names.empty()) continue;
    for (const Index c :
         block.columns.empty() ? first_numbers(std::ssize(block.table->columns)) : block.columns)
      ++uses[block.table->column_name(c)];
  }
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    for (std::string& name : blocks[i].names) {
      if (uses[name] > 1) name.insert(0, owners[i] + ".");
    }
  }
}

}  // namespace

Value with_dropped_rows(const Data& data, bool as_text, const files::Control& control) {
  const Value& value = data.value();
  if (value.role == TRIVET_ROLE_GRAPH) return graph_in_origins(value, data.rows, data.refers_to.front());
  const RowList positions = data.rows.positions();
  const trivet_kind kind = as_text && value.kind == TRIVET_CONDENSED ? TRIVET_SQUARE : value.kind;
  if (!positions && kind == value.kind) return value;
  const std::vector<Index> rows = positions ? *positions : first_numbers(value.rows);
  return kind == TRIVET_SPARSE ? gather_rows(value, rows, control)
                               : gather_distances(value, rows, kind, control);
}

std::vector<Block> lay_out(const OutputPlan& output, files::Format format, const Workspace& workspace) {
  const bool as_text = format == files::Format::kCsv || format == files::Format::kTsv;
  std::vector<Block> blocks;
  std::vector<std::string> owners;
  for (const Reference& part : output.parts) {
    const Data& data = workspace.data(part);
    const Origin& origin = *data.rows.origin;
    if (blocks.empty() && as_text && origin.nodes && has_columns(data.value()))
      blocks.push_back(table_block(*origin.table, {}, nullptr));
    if (part.step) {
      add_output(blocks, data, part.part, as_text, workspace.control());
    } else if (part.part.empty()) {
      blocks.push_back(table_block(*data.table, {}, nullptr));
    } else {
      blocks.push_back(table_block(*data.table, find_columns(*data.table, part.part, part.place), nullptr));
    }
    owners.resize(blocks.size(), part.source);
  }
  qualify_repeated_names(blocks, owners);
  return blocks;
}

}  // namespace trivet::core
