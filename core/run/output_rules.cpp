#include "core/run/output_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/base/parallel.hpp"
#include "core/plugin/declaration_rules.hpp"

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

void check_row_numbers(const Output& output, const Value& value, const std::vector<Index>& rows,
                       const files::Control& control) {
  for_row_numbers(value, rows.size(), [&](std::span<Index> numbers, std::size_t input) {
    files::for_each_range(control, std::ssize(numbers), sizeof(Index), [&](Index begin, Index end) {
      check_range(output, numbers.subspan(begin, end - begin), -1, rows[input]);
    });
  });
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

void check_condensed_tree(const Output& output, const Value& tree, Index leaves) {
  constexpr std::array kTypes{TRIVET_INT64, TRIVET_INT64, TRIVET_FLOAT64, TRIVET_INT64, TRIVET_INT64};
  if (tree.table.size() < kTypes.size() ||
      !std::ranges::equal(std::span(tree.table).first(kTypes.size()), kTypes, {}, &TableColumn::dtype))
    blame_plugin(output, "is not a table of a condensed tree's five columns");
  const std::span<const Index> parents(tree.table[0].cells<Index>(), tree.rows);
  const std::span<const Index> children(tree.table[1].cells<Index>(), tree.rows);
  const Index nodes =
      leaves + 1 + std::ranges::count_if(children, [&](Index node) { return node >= leaves; });
  check_range(output, parents, leaves, nodes, "the parent ");
  check_range(output, children, 0, nodes, "the child ");
  std::vector<bool> listed(nodes);
  for (Index row = 0; row < tree.rows; ++row) {
    const Index child = children[row];
    if (listed[child] || (child >= leaves && child <= parents[row]))
      blame_plugin(output, fmt::format("lists the child {} twice, or numbers it before its parent", child));
    listed[child] = true;
  }
}

}  // namespace

void for_row_numbers(const Value& value, std::size_t count,
                     const std::function<void(std::span<Index> numbers, std::size_t input)>& use) {
  if (value.kind != TRIVET_TABLE && value.dtype == TRIVET_INT64) use(value.cells<Index>(), 0);
  std::size_t input = 0;
  for (const TableColumn& column : value.table) {
    if (column.dtype == TRIVET_INT64 && !column.is_text())
      use(std::span(column.cells<Index>(), value.rows), std::min(input++, count - 1));
  }
}

void check_output(const Output& output, const Value& value, const FirstGiven& first_given,
                  const files::Control& control) {
  if (const auto followed = first_given(output.rows_of); followed && value.rows != followed->rows)
    blame_plugin(output,
                 fmt::format("has {} rows, and {} has {}", value.rows, followed->name, followed->rows));
  if (value.kind == TRIVET_SPARSE) check_sparse(output, value, control);
  for (const TableColumn& column : value.table) {
    if (column.is_text()) check_codes(output, column, value.rows);
  }
  const auto referred_rows = [&] {
    std::vector<Index> rows;
    for (const std::string& inputs : split(output.refers_to, ',')) {
      const std::optional<RelatedInput> referred = first_given(inputs);
      if (!referred) blame_plugin(output, "refers to an input that was not given");
      rows.push_back(referred->rows);
    }
    return rows;
  };
  const auto integers = [&] {
    if (value.kind != TRIVET_VECTOR || value.dtype != TRIVET_INT64)
      blame_plugin(output, "is not an int64 vector");
    return value.cells<Index>();
  };
  if (is_clusters(output.role)) check_range(output, integers(), -1, kMostClusters);
  if (output.role == TRIVET_ROLE_CENTERS) check_range(output, integers(), 0, referred_rows().front());
  if (output.role == TRIVET_ROLE_ROW_NUMBERS) check_row_numbers(output, value, referred_rows(), control);
  if (output.role == TRIVET_ROLE_TREE) check_tree(output, value, referred_rows().front());
  if (output.role == TRIVET_ROLE_CONDENSED_TREE) check_condensed_tree(output, value, referred_rows().front());
  if (is_sparse(output.role) && value.kind != TRIVET_SPARSE) blame_plugin(output, "is not a sparse matrix");
  if (output.role == TRIVET_ROLE_GRAPH && value.columns != referred_rows().front())
    blame_plugin(output, fmt::format("has {} columns, for {} rows", value.columns, referred_rows().front()));
  if (output.role == TRIVET_ROLE_PER_VALUE && value.kind != TRIVET_VECTOR)
    blame_plugin(output, "is not a vector");
}

}  // namespace trivet::core
