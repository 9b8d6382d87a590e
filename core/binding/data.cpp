#include "core/binding/data.hpp"

#include <fmt/core.h>

namespace trivet::core {

RowList Rows::positions() const {
  if (!kept) return nullptr;
  auto result = std::make_shared<std::vector<Index>>(origin->rows, -1);
  for (Index position = 0; position < size(); ++position) (*result)[(*kept)[position]] = position;
  return result;
}

std::string Rows::locate(Index position) const {
  const Index row = (*this)[position];
  return origin->table ? origin->table->locate(row) : fmt::format("{}, row {}", origin->name, row);
}

Rows all_rows_of(Origin origin) { return {std::make_shared<Origin>(std::move(origin))}; }

Rows rows_of_nodes(const std::string& name, TableColumn ids, Index count) {
  ids.name = "node_id";
  const auto table = table_of_value(name + "'s nodes", Value::table_of(count, {std::move(ids)}));
  return all_rows_of({.name = table->name, .rows = count, .table = table, .id = 0, .nodes = true});
}

std::shared_ptr<files::Table> table_of_value(const std::string& name, Value value) {
  return std::make_shared<files::Table>(files::table_of_value(name, std::move(value)));
}

}  // namespace trivet::core
