#include "core/binding/remarks.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/data/csr.hpp"
#include "core/data/gather.hpp"
#include "core/data/text_column.hpp"

namespace trivet::core {
namespace {

constexpr std::string_view kDroppedRows = "dropped rows";
constexpr std::string_view kNode = "node ";
constexpr std::string_view kDistances = "the entries are distances";

// The rows that a tree's leaves count, or both the rows and the columns of a sparse matrix; else null.
const Rows* rows_behind(const Data& output) {
  const Value& value = output.value();
  if (value.role == TRIVET_ROLE_TREE) return &output.refers_to.front();
  const bool has_queries =
      value.role == TRIVET_ROLE_GRAPH && output.refers_to.front().kept != output.rows.kept;
  return value.kind == TRIVET_SPARSE && !has_queries ? &output.rows : nullptr;
}

std::vector<Index> dropped_rows_in(const files::Table& table) {
  std::vector<Index> dropped;
  for (const std::string& remark : table.remarks) {
    if (!remark.starts_with(kDroppedRows)) continue;
    const char* end = remark.data() + remark.size();
    for (const char* at = remark.data() + kDroppedRows.size(); at < end;)
      at = std::from_chars(at + 1, end, dropped.emplace_back(-1)).ptr;
  }
  std::ranges::sort(dropped);
  return dropped;
}

// Null if none is dropped.
RowList all_but(const std::vector<Index>& dropped, Index rows) {
  if (dropped.empty()) return nullptr;
  auto kept = std::make_shared<std::vector<Index>>();
  std::ranges::set_difference(first_numbers(rows), dropped, std::back_inserter(*kept));
  return kept;
}

}  // namespace

std::vector<std::string> remarks_on_dropped_rows(const Data& output) {
  const Rows* rows = rows_behind(output);
  if (rows == nullptr || !rows->kept) return {};
  std::string remark(kDroppedRows);
  const RowList positions = rows->positions();
  for (std::size_t row = 0; row < positions->size(); ++row) {
    if ((*positions)[row] < 0) remark.append(" ").append(std::to_string(row));
  }
  return {remark};
}

std::vector<std::string> remarks_on(const Data& output) {
  std::vector<std::string> remarks = remarks_on_dropped_rows(output);
  if (output.value().role == TRIVET_ROLE_GRAPH) remarks.emplace_back(kDistances);
  const Origin& origin = *output.rows.origin;
  for (Index row = 0; output.value().kind == TRIVET_SPARSE && origin.nodes && origin.id && row < origin.rows;
       ++row)
    remarks.push_back(std::string(kNode) + files::printable(origin.table->cell_text(row, 0)));
  return remarks;
}

RowList kept_rows_in(const files::Table& table) {
  const std::vector<Index> dropped = dropped_rows_in(table);
  const auto offsets = files::row_offsets(table.cells);
  const auto is_empty = [&](Index row) {
    return row >= 0 && row < table.rows() && offsets[row] == offsets[row + 1];
  };
  if (!std::ranges::all_of(dropped, is_empty))
    refuse(table.name, "its list of dropped rows does not fit the matrix.");
  return all_but(dropped, table.rows());
}

trivet_role role_in(const files::Table& table) {
  return std::ranges::count(table.remarks, kDistances) > 0 ? TRIVET_ROLE_GRAPH : table.cells.role;
}

Rows leaves_in(const files::Table& table) {
  const std::vector<Index> dropped = dropped_rows_in(table);
  const Index leaves = table.rows() + 1;
  Rows rows = all_rows_of({table.name, leaves + std::ssize(dropped)});
  rows.kept = all_but(dropped, rows.size());
  if (rows.size() != leaves) refuse(table.name, "its list of dropped rows does not fit the tree.");
  return rows;
}

std::optional<Rows> nodes_in(const files::Table& table) {
  std::vector<std::string> ids;
  for (const std::string& remark : table.remarks) {
    if (remark.starts_with(kNode)) ids.push_back(remark.substr(kNode.size()));
  }
  if (std::ssize(ids) != table.rows()) return std::nullopt;
  const Value codes = vector_of(first_numbers(table.rows()));
  return rows_of_nodes(table.name, files::text_column(codes.data, codes.rows, std::move(ids)), codes.rows);
}

}  // namespace trivet::core
