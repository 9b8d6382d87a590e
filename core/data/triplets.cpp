#include "core/data/triplets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <unordered_map>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"

namespace trivet::files {
namespace {

using core::refuse;
using core::Value;

// What the entries' places say, before any is moved.
struct Extent {
  Index entries = 0;
  Index least = kLargestIndex;
  Index most = -1;
  bool below = false;
  bool above = false;

  explicit Extent(const std::vector<Run>& runs) {
    for (const Run& run : runs) {
      if (run.entries.empty()) continue;
      entries += std::ssize(run.entries);
      least = std::min<Index>(least, run.least);
      most = std::max<Index>(most, run.most);
      below |= run.below;
      above |= run.above;
    }
  }
};

// Matrix Market with its banner cut off begins "n n entries", which would pass for one more entry.
void refuse_line_of_sizes(const std::string& name, const std::vector<Run>& runs) {
  const Extent extent(runs);
  const Entry first =
      std::ranges::find_if(runs, [](const Run& run) { return !run.entries.empty(); })->entries.front();
  if (first.row != extent.most || first.column != extent.most || extent.entries == 1) return;
  if (first.value != static_cast<double>(extent.entries - 1)) return;
  refuse(name,
         fmt::format("the first row, {0} {0} {1}, may give the matrix's size. If so, set skip to pass over "
                     "it; if it is an entry, set header = false.",
                     first.row + 1, first.value));
}

// Calls `moved(run, index)` for the new value of each row and column.
template <class Moved>
void move_entries(std::vector<Run>& runs, const Control& control, Moved moved) {
  for_each_piece(control, std::ssize(runs), [&](Index run, int) {
    for (Entry& entry : runs[run].entries)
      entry = {moved(run, entry.row), moved(run, entry.column), entry.value};
    runs[run] = Run(runs[run].entries);
  });
}

// The distinct freedoms of some lists, which are the rows.
class FreedomRows {
 public:
  explicit FreedomRows(std::span<const std::vector<Freedom>> lists) {
    for (const std::vector<Freedom>& list : lists) {
      for (const Freedom freedom : list) {
        if (rows_.try_emplace(key_of(freedom)).second) ascending_.push_back(freedom);
      }
    }
    std::ranges::sort(ascending_);
    for (std::int32_t row = 0; row < std::ssize(ascending_); ++row) rows_[key_of(ascending_[row])] = row;
  }

  [[nodiscard]] const std::vector<Freedom>& ascending() const { return ascending_; }

  [[nodiscard]] std::vector<std::int32_t> rows_of(const std::vector<Freedom>& freedoms) const {
    std::vector<std::int32_t> rows(freedoms.size());
    std::ranges::transform(freedoms, rows.begin(),
                           [&](Freedom freedom) { return rows_.at(key_of(freedom)); });
    return rows;
  }

 private:
  static std::uint64_t key_of(Freedom freedom) { return std::bit_cast<std::uint64_t>(freedom); }

  std::unordered_map<std::uint64_t, std::int32_t> rows_;
  std::vector<Freedom> ascending_;
};

// Turns every index into a row from 0.
Numbering number_rows(const std::string& name, Triplets& triplets, const ReadOptions& options,
                      const Control& control) {
  if (!triplets.freedoms.empty()) {
    const FreedomRows all(triplets.freedoms);
    std::vector<std::vector<std::int32_t>> rows(triplets.runs.size());
    for_each_piece(control, std::ssize(rows),
                   [&](Index run, int) { rows[run] = all.rows_of(triplets.freedoms[run]); });
    move_entries(triplets.runs, control, [&](Index run, std::int32_t code) { return rows[run][code]; });
    return {.freedoms = all.ascending()};
  }
  if (!options.header.has_value()) refuse_line_of_sizes(name, triplets.runs);
  const bool has_zero = Extent(triplets.runs).least < 0;
  if (has_zero && options.first_index == 1) refuse(name, "first_index is 1, but an entry has the index 0.");
  if (!has_zero && options.first_index != 0)
    return {.first_index = 1, .told = options.first_index.has_value()};
  move_entries(triplets.runs, control, [](Index, std::int32_t index) { return index + 1; });
  return {.first_index = 0, .told = true};
}

template <class Test>
bool any_entry(const Value& matrix, Test test) {
  const auto offsets = row_offsets(matrix);
  for (std::int32_t row = 0; row < matrix.rows; ++row) {
    for (Index at = offsets[row]; at < offsets[row + 1]; ++at) {
      if (test(Entry{row, column_indices(matrix)[at], matrix.cells<double>()[at]})) return true;
    }
  }
  return false;
}

[[noreturn]] void doubt_triangle(const std::string& name, std::string_view why) {
  refuse(name,
         fmt::format("{}. Set triangle = true if each entry also stands across the diagonal, or triangle = "
                     "false if the whole matrix is listed.",
                     why));
}

// One side of the diagonal, with the diagonal, is a triangle, as finite-element codes write it. A place that
// is listed on both sides shows a whole matrix. Abaqus' triangle is in an order of its own, so in ours it may
// lie on both sides.
void assemble_into(Table& table, const std::vector<Run>& runs, std::optional<bool> triangle,
                   const Control& control) {
  const Extent extent(runs);
  SparseShape shape{extent.most + 1, extent.most + 1};
  if (const auto fault = fault_in(shape, extent.entries)) refuse(table.name, *fault);
  const bool one_side = extent.below != extent.above;
  shape.mirror = triangle.value_or(one_side) ? 1 : 0;
  table.cells = assemble(runs, shape, table.name, control);
  const auto is_diagonal = [](Entry entry) { return entry.row == entry.column; };
  const auto has_twin = [&](Entry entry) {
    return entry.row != entry.column && find_entry(table.cells, entry.column, entry.row) != nullptr;
  };
  if (!triangle && one_side && !any_entry(table.cells, is_diagonal))
    doubt_triangle(table.name, "its entries lie on one side of the diagonal, and none on it");
  if (!triangle && extent.below && extent.above && !any_entry(table.cells, has_twin)) {
    if (table.numbering->freedoms.empty())
      doubt_triangle(table.name,
                     "its entries lie on both sides of the diagonal, but none has a mirror image");
    shape.mirror = 1;
    table.cells = {};
    table.cells = assemble(runs, shape, table.name, control);
  }
  table.notes.emplace_back(shape.mirror != 0 ? "read as the entries of one triangle of a symmetric matrix"
                                             : "read as the entries of a whole matrix");
}

// Row and column i become places[i], which ascend.
Value spread(const Value& matrix, std::span<const std::int32_t> places, Index order) {
  Value result = matrix;
  result.rows = result.columns = order;
  result.row_offsets = core::allocate((order + 1) * Index{sizeof(Index)});
  result.column_indices = core::allocate(matrix.entries * Index{sizeof(std::int32_t)});
  const auto offsets = row_offsets(result);
  std::ranges::fill(offsets, 0);
  for (Index row = 0; row < matrix.rows; ++row)
    offsets[places[row] + 1] = row_offsets(matrix)[row + 1] - row_offsets(matrix)[row];
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  std::transform(column_indices(matrix), column_indices(matrix) + matrix.entries, column_indices(result),
                 [&](std::int32_t column) { return places[column]; });
  return result;
}

bool has_freedoms(const Table& matrix) { return matrix.numbering && !matrix.numbering->freedoms.empty(); }

// Abaqus leaves out zeros, so a node's freedom may have mass and no stiffness, as across a bar. A whole node
// that the first matrix lacks is more likely of another model.
void unite_freedoms(std::span<Table> matrices) {
  const Table& first = matrices.front();
  const std::vector<Freedom>& known = first.numbering->freedoms;
  std::vector<std::vector<Freedom>> lists;
  for (const Table& matrix : matrices) {
    if (!has_freedoms(matrix)) continue;
    for (const auto [node, dof] : lists.emplace_back(matrix.numbering->freedoms)) {
      if (std::ranges::binary_search(known, node, {}, &Freedom::node)) continue;
      refuse(matrix.name,
             fmt::format("it has node {0}, which {1} lacks. If both are whole and of one model, add "
                         "the line {0},{2},{0},{2},0 to that.",
                         node, first.name, dof));
    }
  }
  const FreedomRows all(lists);
  const Index order = std::ssize(all.ascending());
  for (Table& matrix : matrices) {
    if (!has_freedoms(matrix)) continue;
    if (matrix.rows() < order)
      matrix.cells = spread(matrix.cells, all.rows_of(matrix.numbering->freedoms), order);
    if (!matrix.numbering->settled) matrix.notes.emplace_back("its rows are in the order of node and dof");
    matrix.numbering = std::make_shared<Numbering>(Numbering{.settled = true, .freedoms = all.ascending()});
  }
}

bool uses_every_index(const Value& matrix) {
  const auto offsets = row_offsets(matrix);
  if (std::ranges::adjacent_find(offsets) == offsets.end()) return true;
  std::vector<char> is_used(matrix.rows);
  for (Index row = 0; row < matrix.rows; ++row) is_used[row] = offsets[row] < offsets[row + 1] ? 1 : 0;
  for (const std::int32_t column : std::span(column_indices(matrix), matrix.entries)) is_used[column] = 1;
  return std::ranges::count(is_used, 0) == 0;
}

// Until it is told, the rows count from 1. The first matrix is taken at that if it leaves no row empty, since
// one that does may have left row 0 so too; another, if it ends where the first does, or else it counts as
// the first does.
int first_index_of(const Table& matrix, const Table& first) {
  if (matrix.numbering->told) return matrix.numbering->first_index;
  if (&matrix == &first ? uses_every_index(matrix.cells) : matrix.rows() >= first.rows()) return 1;
  if (&matrix != &first && first.numbering && !has_freedoms(first)) return first.numbering->first_index;
  refuse(matrix.name, "its entries do not show whether rows count from 0 or from 1. Set first_index.");
}

// A program that lists zeros leaves out no rows, and one that lists a row lists its diagonal. Where only that
// is missing, the last row may be a Lagrange multiplier's.
bool lists_zeros(const Value& matrix) {
  return any_entry(matrix, [](Entry entry) { return entry.value == 0 && entry.row != entry.column; });
}

bool ends_on_diagonal(const Value& matrix) {
  return find_entry(matrix, matrix.rows - 1, matrix.rows - 1) != nullptr;
}

void fit_indices(Table& matrix, const Table& first) {
  const int first_index = first_index_of(matrix, first);
  const int shift = matrix.numbering->first_index - first_index;
  const Index listed = matrix.rows() + shift;
  const Index order = &matrix == &first ? listed : first.rows();
  const bool ends_well = ends_on_diagonal(matrix.cells);
  if (!ends_well && lists_zeros(matrix.cells)) {
    refuse(matrix.name,
           "it lists zeros, but not the end of its diagonal, so it may be cut short. If it is whole, add an "
           "entry of 0 there.");
  }
  if (listed > order || (listed < order && (!ends_well || lists_zeros(matrix.cells)))) {
    refuse(
        matrix.name,
        fmt::format("it has {0}, but {1} has {2}, so {3} may be cut short. If only empty rows are left out, "
                    "add to it an entry of 0 at the end of the diagonal.",
                    counted(listed, "row"), first.name, order, listed < order ? matrix.name : first.name));
  }
  if (matrix.rows() < order) {
    std::vector<std::int32_t> places(matrix.rows());
    std::iota(places.begin(), places.end(), shift);
    matrix.cells = spread(matrix.cells, places, order);
  }
  matrix.notes.push_back(fmt::format("its rows count from {}", first_index));
  if (listed < order)
    matrix.notes.back() +=
        fmt::format(", and it is empty after {} of the {} rows of {}", listed, order, first.name);
  matrix.numbering =
      std::make_shared<Numbering>(Numbering{.first_index = first_index, .told = true, .settled = true});
}

}  // namespace

Table table_of_triplets(const std::string& name, Triplets triplets, const ReadOptions& options,
                        const Control& control) {
  if (Extent(triplets.runs).entries == 0) refuse(name, "the file has no entries.");
  Table table{.name = name, .is_array = true};
  table.numbering = std::make_shared<Numbering>(number_rows(name, triplets, options, control));
  assemble_into(table, triplets.runs, options.triangle, control);
  return table;
}

void settle_numbering(std::span<Table> matrices) {
  if (has_freedoms(matrices.front())) unite_freedoms(matrices);
  for (Table& matrix : matrices) {
    if (matrix.numbering && !matrix.numbering->settled && !has_freedoms(matrix))
      fit_indices(matrix, matrices.front());
  }
}

}  // namespace trivet::files
