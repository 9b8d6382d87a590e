#include "core/data/csr.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/data/buffer.hpp"

namespace trivet::files {
namespace {

using core::Value;

// Calls `visit(row, column, value)` for every entry and mirror image. Each thread owns a band of rows and
// goes through the runs in order, so no two touch one row and a row's entries come in the file's order.
template <class Visit>
void visit_by_rows(const std::vector<Run>& runs, SparseShape shape, const Control& control, Visit visit) {
  const int bands = workers_for(control, std::ssize(runs));
  for_each_piece(control, bands, [&](Index band, int) {
    const Index begin = shape.rows * band / bands;
    const Index end = shape.rows * (band + 1) / bands;
    const auto mine = [=](Index row) { return row >= begin && row < end; };
    const int mirror = shape.mirror;
    for (const Run& run : runs) {
      if (run.most < begin || run.least >= end) continue;
      check_stop(control);
      for (const auto [row, column, value] : run.entries) {
        if (mine(row)) visit(row, column, value);
        if (mirror != 0 && row != column && mine(column)) visit(column, row, mirror * value);
      }
    }
  });
}

// Says whether any row has a column twice.
bool sort_rows(const Value& matrix, const Control& control) {
  const auto offsets = row_offsets(matrix);
  std::int32_t* columns = column_indices(matrix);
  double* values = matrix.cells<double>().data();
  std::atomic<bool> repeats = false;
  const Index row_bytes = Index{sizeof(Entry)} * (1 + matrix.entries / matrix.rows);
  for_each_range(control, matrix.rows, row_bytes, [&](Index first_row, Index end_row) {
    std::vector<std::pair<std::int32_t, double>> sorted;
    for (Index row = first_row; row < end_row; ++row) {
      const Index begin = offsets[row];
      const Index end = offsets[row + 1];
      if (std::adjacent_find(columns + begin, columns + end, std::greater_equal()) == columns + end) continue;
      sorted.clear();
      for (Index at = begin; at < end; ++at) sorted.emplace_back(columns[at], values[at]);
      std::stable_sort(sorted.begin(), sorted.end(), [](auto& a, auto& b) { return a.first < b.first; });
      for (Index at = begin; at < end; ++at) std::tie(columns[at], values[at]) = sorted[at - begin];
      if (std::adjacent_find(columns + begin, columns + end) != columns + end) repeats = true;
    }
  });
  return repeats;
}

void add_repeats(Value& matrix, std::string_view file) {
  const auto offsets = row_offsets(matrix);
  std::int32_t* columns = column_indices(matrix);
  double* values = matrix.cells<double>().data();
  Index kept = 0;
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index at = std::exchange(offsets[row], kept); at < offsets[row + 1]; ++at) {
      if (kept == offsets[row] || columns[kept - 1] != columns[at]) {
        columns[kept] = columns[at];
        values[kept++] = values[at];
      } else if (!std::isfinite(values[kept - 1] += values[at])) {
        throw BadInput(fmt::format("{}: the entries at ({}, {}) add up to more than float64 holds.", file,
                                   row + 1, columns[at] + 1));
      }
    }
  }
  matrix.entries = offsets.back() = kept;
}

Value assemble_as_given(const std::vector<Run>& runs, SparseShape shape, std::string_view file,
                        const Control& control) {
  check_memory(16.0 * static_cast<double>(shape.rows), file, control);
  std::vector<Index> next(shape.rows);
  visit_by_rows(runs, shape, control,
                [counts = next.data()](Index row, std::int32_t, double) { ++counts[row]; });
  const Index entries = std::accumulate(next.begin(), next.end(), Index{0});
  const double bytes = csr_bytes(entries) + 16.0 * static_cast<double>(shape.rows);
  Value matrix =
      allocate_for(file, bytes, control, [&] { return Value::sparse(shape.rows, shape.columns, entries); });
  const auto offsets = row_offsets(matrix);
  offsets.front() = 0;
  std::partial_sum(next.begin(), next.end(), offsets.begin() + 1);
  std::copy(offsets.begin(), offsets.end() - 1, next.begin());
  visit_by_rows(runs, shape, control,
                [next = next.data(), columns = column_indices(matrix),
                 values = matrix.cells<double>().data()](Index row, std::int32_t column, double value) {
                  columns[next[row]] = column;
                  values[next[row]++] = value;
                });
  make_canonical(matrix, file, control);
  return matrix;
}

// One entry of each pair across the diagonal.
std::vector<Entry> one_of_each_pair(const Value& matrix, int mirror, std::string_view file,
                                    const Control& control) {
  std::vector<Entry> entries;
  const auto offsets = row_offsets(matrix);
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    if (row % 1024 == 0) check_stop(control);
    for (Index at = offsets[row]; at < offsets[row + 1]; ++at) {
      const Entry entry{row, column_indices(matrix)[at], matrix.cells<double>()[at]};
      const double* twin = entry.column > row ? find_entry(matrix, entry.column, row) : nullptr;
      // Sums that were assembled in different orders, and printed, differ in their last digits.
      constexpr double kRounding = 1e-12;
      if (twin == nullptr) {
        entries.push_back(entry);
      } else if (std::abs(*twin - mirror * entry.value) > kRounding * std::abs(*twin)) {
        throw BadInput(
            fmt::format("{}: it is said to be {}symmetric, but entry ({}, {}) is {} and ({}, {}) is {}.",
                        file, mirror < 0 ? "skew-" : "", row + 1, entry.column + 1, entry.value,
                        entry.column + 1, row + 1, *twin));
      }
    }
  }
  return entries;
}

}  // namespace

Run::Run(std::span<Entry> of) : entries(of), least(std::numeric_limits<std::int32_t>::max()) {
  for (const Entry& entry : of) {
    least = std::min({least, entry.row, entry.column});
    most = std::max({most, entry.row, entry.column});
    below |= entry.row > entry.column;
    above |= entry.row < entry.column;
  }
}

std::vector<Run> runs_of(std::span<Entry> entries, const Control& control) {
  const std::size_t length = std::max<std::size_t>(1, control.piece_bytes / sizeof(Entry));
  std::vector<Run> runs((entries.size() + length - 1) / length);
  for_each_piece(control, std::ssize(runs), [&](Index run, int) {
    runs[run] = Run(entries.subspan(run * length, std::min(length, entries.size() - run * length)));
  });
  return runs;
}

void set_columns(std::span<const Index> pointers, Index begin, Index end, Entry* entries) {
  auto column = static_cast<std::int32_t>(std::ranges::upper_bound(pointers, begin) - pointers.begin() - 1);
  for (Index at = begin; at < end; ++at) {
    while (pointers[column + 1] <= at) ++column;
    entries[at].column = column;
  }
}

std::optional<std::string> fault_in(SparseShape shape, Index entries) {
  constexpr Index kLargestOrder = std::numeric_limits<std::int32_t>::max();
  const auto [least, most] = std::minmax(shape.rows, shape.columns);
  if (least <= 0) return "the matrix has no rows or no columns.";
  if (most > kLargestOrder) return fmt::format("the limit is {} rows or columns.", kLargestOrder);
  if (shape.mirror != 0 && least != most) return "a symmetric matrix must be square.";
  if ((most - kMostEmptySparseRows) / 2 <= entries) return std::nullopt;
  return fmt::format("{} entries leave more than {} rows or columns empty, which is the limit.", entries,
                     kMostEmptySparseRows);
}

void make_canonical(Value& matrix, std::string_view file, const Control& control) {
  if (sort_rows(matrix, control)) add_repeats(matrix, file);
}

Value assemble(const std::vector<Run>& runs, SparseShape shape, std::string_view file,
               const Control& control) {
  const bool below = std::any_of(runs.begin(), runs.end(), [](const Run& run) { return run.below; });
  const bool above = std::any_of(runs.begin(), runs.end(), [](const Run& run) { return run.above; });
  if (shape.mirror == 0 || !below || !above) return assemble_as_given(runs, shape, file, control);
  auto entries = one_of_each_pair(assemble_as_given(runs, {shape.rows, shape.columns}, file, control),
                                  shape.mirror, file, control);
  return assemble_as_given({Run(entries)}, shape, file, control);
}

const double* find_entry(const Value& matrix, Index row, Index column) {
  const std::int32_t* columns = column_indices(matrix);
  const std::int32_t* end = columns + row_offsets(matrix)[row + 1];
  const std::int32_t* found = std::lower_bound(columns + row_offsets(matrix)[row], end, column);
  return found != end && *found == column ? static_cast<const double*>(matrix.data.get()) + (found - columns)
                                          : nullptr;
}

}  // namespace trivet::files
