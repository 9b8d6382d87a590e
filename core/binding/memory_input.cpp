#include "core/binding/memory_input.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/base/wording.hpp"
#include "core/binding/data.hpp"
#include "core/data/column_rules.hpp"
#include "core/data/csr.hpp"

namespace trivet::core {
namespace {

// Plugins trust what TRIVET_SPARSE promises.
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

bool is_all_gaps(const files::Table& table, Index column) {
  for (Index row = 0; row < table.rows(); ++row) {
    if (!std::isnan(table.cells(row, column))) return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<files::Table> table_in_memory(const InputPlan& input, const files::Control& control) {
  const Value& value = *input.value;
  if (value.rows == 0 || value.columns == 0)
    refuse(input.name, fmt::format("it is empty, with {} and {}.", counted(value.rows, "row"),
                                   counted(value.columns, "column")));
  if (value.kind == TRIVET_SPARSE) check_sparse(value, input.name, control);
  const std::shared_ptr<files::Table> table = table_of_value(input.name, value);
  if (!table->has_header) return table;
  for (Index column = 0; column < std::ssize(table->columns); ++column) {
    if (is_all_gaps(*table, column)) table->columns[column].kind = files::ColumnKind::kEmpty;
  }
  for (const auto& [column, fault] : input.faults) {
    table->columns.at(column).kind = files::ColumnKind::kNumbers;
    table->columns.at(column).fault = files::Fault::kNumbersAsText;
  }
  files::apply_table_rules(*table, control);
  return table;
}

}  // namespace trivet::core
