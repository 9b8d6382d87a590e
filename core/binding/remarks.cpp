#include "core/binding/remarks.hpp"

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/data/gather.hpp"
#include "core/data/text_column.hpp"

namespace trivet::core {
namespace {

constexpr std::string_view kDroppedRows = "dropped rows";
constexpr std::string_view kNode = "node ";

}  // namespace

std::vector<std::string> remarks_on(const Data& output) {
  std::vector<std::string> remarks;
  if (output.value().role == TRIVET_ROLE_TREE && output.refers_to.front().kept) {
    std::string& remark = remarks.emplace_back(kDroppedRows);
    const RowList positions = output.refers_to.front().positions();
    for (std::size_t row = 0; row < positions->size(); ++row) {
      if ((*positions)[row] < 0) remark.append(" ").append(std::to_string(row));
    }
  }
  const Origin& origin = *output.rows.origin;
  for (Index row = 0; output.value().kind == TRIVET_SPARSE && origin.nodes && origin.id && row < origin.rows;
       ++row)
    remarks.push_back(std::string(kNode) + files::printable(origin.table->cell_text(row, 0)));
  return remarks;
}

Rows leaves_in(const files::Table& table) {
  std::vector<Index> dropped;
  for (const std::string& remark : table.remarks) {
    if (!remark.starts_with(kDroppedRows)) continue;
    const char* end = remark.data() + remark.size();
    for (const char* at = remark.data() + kDroppedRows.size(); at < end;)
      at = std::from_chars(at + 1, end, dropped.emplace_back(-1)).ptr;
  }
  const Index leaves = table.rows() + 1;
  Rows rows = all_rows_of({table.name, leaves + std::ssize(dropped)});
  if (dropped.empty()) return rows;
  auto kept = std::make_shared<std::vector<Index>>();
  std::ranges::sort(dropped);
  std::ranges::set_difference(first_numbers(rows.size()), dropped, std::back_inserter(*kept));
  if (std::ssize(*kept) != leaves) refuse(table.name, "its list of dropped rows does not fit the tree.");
  rows.kept = std::move(kept);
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
