#include "tests/support/values.hpp"

namespace trivet::tests {

Value number_labels(const std::vector<double>& numbers) {
  return Value::table_of(std::ssize(numbers), {{"label", TRIVET_FLOAT64, column(numbers).data}});
}

Value text_labels(const std::vector<std::string>& texts) {
  std::set<std::string> distinct(texts.begin(), texts.end());
  distinct.erase("");
  const auto dictionary = std::make_shared<std::vector<std::string>>(distinct.begin(), distinct.end());
  std::vector<Index> codes(texts.size(), -1);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (!texts[i].empty()) codes[i] = std::ranges::lower_bound(*dictionary, texts[i]) - dictionary->begin();
  }
  return Value::table_of(std::ssize(texts), {{"label", TRIVET_INT64, column(codes).data, dictionary}});
}

std::vector<std::string> texts(const Value& table, Index column) {
  const core::TableColumn& source = table.table.at(column);
  std::vector<std::string> result(table.rows);
  for (Index row = 0; row < table.rows; ++row) {
    if (const Index code = source.cells<Index>()[row]; code >= 0) result[row] = source.dictionary->at(code);
  }
  return result;
}

const Scalar& figure(const Outcome& outcome, const std::string& name) {
  for (const auto& [found, value] : outcome.figures) {
    if (found == name) return value;
  }
  throw std::out_of_range("there is no figure " + name);
}

double number(const Outcome& outcome, const std::string& name) {
  const Scalar& value = figure(outcome, name);
  return std::holds_alternative<Index>(value) ? static_cast<double>(std::get<Index>(value))
                                              : std::get<double>(value);
}

}  // namespace trivet::tests
