#include "core/data/text_column.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace trivet::files {

core::TableColumn text_column(core::Storage codes, Index rows, std::vector<std::string> texts) {
  const std::span cells(static_cast<Index*>(codes.get()), rows);
  std::vector<Index> sorted_code(texts.size(), -1);
  std::vector<std::pair<std::string, Index>> used;
  for (Index row = 0; row < rows && used.size() < texts.size(); ++row) {
    const Index code = cells[row];
    if (code >= 0 && std::exchange(sorted_code[code], 0) < 0) used.emplace_back(std::move(texts[code]), code);
  }
  std::sort(used.begin(), used.end());
  auto dictionary = std::make_shared<std::vector<std::string>>();
  for (auto& [text, code] : used) {
    if (dictionary->empty() || dictionary->back() != text) dictionary->push_back(std::move(text));
    sorted_code[code] = std::ssize(*dictionary) - 1;
  }
  for (Index& code : cells) code = code < 0 ? -1 : sorted_code[code];
  return {.dtype = TRIVET_INT64, .data = std::move(codes), .dictionary = std::move(dictionary)};
}

void TextCoder::add(std::string_view text) {
  Index& code = static_cast<Index*>(codes_.get())[rows_++] = -1;
  if (text.empty()) return;
  auto& entry = recent_[(text.size() * 61 + text.front() * 7 + text.back()) % recent_.size()];
  if (entry == nullptr || entry->first != text) {
    const auto found = code_of_.find(text);
    entry = &*(found != code_of_.end() ? found : code_of_.emplace(text, std::ssize(code_of_)).first);
  }
  code = entry->second;
}

core::TableColumn TextCoder::finish() && {
  std::vector<std::string> texts(code_of_.size());
  while (!code_of_.empty()) {
    auto entry = code_of_.extract(code_of_.begin());
    texts[entry.mapped()] = std::move(entry.key());
  }
  return text_column(std::move(codes_), rows_, std::move(texts));
}

}  // namespace trivet::files
