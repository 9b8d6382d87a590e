#include "core/run/output_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/parallel.hpp"

namespace trivet::core {
namespace {

// Rows that are assigned to the clusters of other rows may be fewer than those clusters.
constexpr Index kMostClusters = Index{1} << 31;

[[noreturn]] void blame_plugin(const Output& output, const std::string& fault) {
  throw Failure(fmt::format("the plugin's output \"{}\" {}.", output.name, fault));
}

void check_range(const Output& output, std::span<const Index> numbers, Index least, Index end,
                 const char* what = "") {
  for (const Index number : numbers) {
    if (number < least || number >= end)
      blame_plugin(output, fmt::format("holds {}{}, outside {} to {}", what, number, least, end - 1));
  }
}

void check_sparse(const Output& output, const Value& value, const files::Control& control) {
  const Sparse matrix(value.cells_abi());
  const std::span<const Index> offsets = matrix.row_offsets;
  if (offsets.front() != 0 || offsets.back() != value.entries || !std::ranges::is_sorted(offsets))
    blame_plugin(output,
                 fmt::format("has row offsets that do not ascend from 0 to its {} entries", value.entries));
  const Index row_bytes = Index{sizeof(std::int32_t)} * value.entries / std::max<Index>(matrix.rows, 1);
  files::for_each_range(control, matrix.rows, row_bytes, [&](Index begin, Index end) {
    for (Index row = begin; row < end; ++row) {
      Index previous = -1;
      for (Index at = offsets[row]; at < offsets[row + 1]; ++at) {
        const Index column = matrix.column_indices[at];
        if (column < 0 || column >= matrix.columns)
          blame_plugin(output, fmt::format("holds the column {} in row {}, outside 0 to {}", column, row,
                                           matrix.columns - 1));
        if (column <= previous)
          blame_plugin(
              output, fmt::format("holds the column {} after {} in row {}, where columns must ascend", column,
                                  previous, row));
        previous = column;
      }
    }
  });
}

void check_row_numbers(const Output& output, const Value& value, Index rows) {
  if (value.kind != TRIVET_TABLE && value.dtype == TRIVET_INT64)
    check_range(output, value.cells<Index>(), -1, rows);
  for (const TableColumn& column : value.table) {
    if (column.dtype == TRIVET_INT64 && !column.is_text())
      check_range(output, std::span(column.cells<Index>(), value.rows), -1, rows);
  }
}

void check_codes(const Output& output, const TableColumn& column, Index rows) {
  if (column.dtype != TRIVET_INT64) blame_plugin(output, "has a text column whose codes are not int64");
  check_range(output, std::span(column.cells<Index>(), rows), -1, std::ssize(*column.dictionary),
              "the text code ");
}

// Merge m joins two nodes that are still apart: leaves, or earlier merges, which count on from the leaves.
void check_tree(const Output& output, const Value& tree, Index leaves) {
  constexpr Index kColumns = 4;
  const Index merges = std::max<Index>(leaves - 1, 0);
  if (tree.kind == TRIVET_SPARSE || tree.columns != kColumns || tree.rows != merges)
    blame_plugin(output,
                 fmt::format("is not a tree of {} leaves, which is {} x {}", leaves, merges, kColumns));
  std::vector<bool> merged(leaves + merges);
  for (Index merge = 0; merge < merges; ++merge) {
    for (const double node : {tree(merge, 0), tree(merge, 1)}) {
      if (!(node >= 0 && node < static_cast<double>(leaves + merge)) || node != std::floor(node))
        blame_plugin(output, fmt::format("holds the node {} in row {}, outside 0 to {}", node, merge,
                                         leaves + merge - 1));
      if (merged[static_cast<Index>(node)])
        blame_plugin(output, fmt::format("merges the node {} a second time in row {}", node, merge));
      merged[static_cast<Index>(node)] = true;
    }
  }
}

}  // namespace

void check_output(const Output& output, const Value& value, const std::optional<RelatedInput>& followed,
                  const std::optional<RelatedInput>& referred, const files::Control& control) {
  if (followed && value.rows != followed->rows)
    blame_plugin(output,
                 fmt::format("has {} rows, and {} has {}", value.rows, followed->name, followed->rows));
  if (value.kind == TRIVET_SPARSE) check_sparse(output, value, control);
  for (const TableColumn& column : value.table) {
    if (column.is_text()) check_codes(output, column, value.rows);
  }
  const auto referred_rows = [&] {
    if (!referred) blame_plugin(output, "refers to an input that was not given");
    return referred->rows;
  };
  const auto integers = [&] {
    if (value.kind != TRIVET_VECTOR || value.dtype != TRIVET_INT64)
      blame_plugin(output, "is not an int64 vector");
    return value.cells<Index>();
  };
  if (output.role == TRIVET_ROLE_CLUSTERS) check_range(output, integers(), -1, kMostClusters);
  if (output.role == TRIVET_ROLE_CENTERS) check_range(output, integers(), 0, referred_rows());
  if (output.role == TRIVET_ROLE_ROW_NUMBERS) check_row_numbers(output, value, referred_rows());
  if (output.role == TRIVET_ROLE_TREE) check_tree(output, value, referred_rows());
  if (output.role == TRIVET_ROLE_SPARSE && value.kind != TRIVET_SPARSE)
    blame_plugin(output, "is not a sparse matrix");
}

}  // namespace trivet::core
