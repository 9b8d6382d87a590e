#include "core/run/sharing.hpp"

namespace trivet::core {
namespace {

// Each function here reads its argument on rank 0, and writes it on the others.
template <class... Plain>
void share_fields(const Communicator& ranks, Plain&... fields) {
  (ranks.broadcast(std::span<Plain>(&fields, 1)), ...);
}

template <class T>
void share_size(const Communicator& ranks, std::vector<T>& items) {
  std::size_t size = items.size();
  share_fields(ranks, size);
  items.resize(size);
}

void share_texts(const Communicator& ranks, std::vector<std::string>& texts) {
  share_size(ranks, texts);
  for (std::string& text : texts) share(ranks, text);
}

void share_cells(const Communicator& ranks, Storage& cells, Index bytes) {
  if (ranks.rank() != 0) cells = allocate(bytes);
  ranks.broadcast(std::span<char>(static_cast<char*>(cells.get()), bytes));
}

void share_column(const Communicator& ranks, TableColumn& column, Index rows) {
  bool is_text = column.is_text();
  share(ranks, column.name);
  share_fields(ranks, column.dtype, is_text);
  share_cells(ranks, column.data, rows * dtype_bytes(column.dtype));
  if (!is_text) return;
  std::vector<std::string> texts = column.is_text() ? *column.dictionary : std::vector<std::string>();
  share_texts(ranks, texts);
  column.dictionary = std::make_shared<std::vector<std::string>>(std::move(texts));
}

void share_value(const Communicator& ranks, Value& value) {
  share_fields(ranks, value.kind, value.dtype, value.rows, value.columns, value.row_stride,
               value.column_stride, value.entries);
  share_texts(ranks, value.column_names);
  share_size(ranks, value.table);
  for (TableColumn& column : value.table) share_column(ranks, column, value.rows);
  if (value.kind != TRIVET_TABLE)
    share_cells(ranks, value.data, value.cell_count() * dtype_bytes(value.dtype));
  if (value.kind != TRIVET_SPARSE) return;
  share_cells(ranks, value.row_offsets, (value.rows + 1) * Index{sizeof(Index)});
  share_cells(ranks, value.column_indices, value.entries * Index{sizeof(std::int32_t)});
}

}  // namespace

void share(const Communicator& ranks, std::string& text, int owner) {
  std::size_t size = text.size();
  ranks.broadcast(std::span(&size, 1), owner);
  text.resize(size);
  ranks.broadcast(std::span(text), owner);
}

void share(const Communicator& ranks, std::map<std::string, Value>& outputs) {
  if (ranks.ranks() == 1) return;
  std::vector<std::string> names;
  names.reserve(outputs.size());
  for (const auto& [name, value] : outputs) names.push_back(name);
  share_texts(ranks, names);
  for (const std::string& name : names) share_value(ranks, outputs[name]);
}

}  // namespace trivet::core
