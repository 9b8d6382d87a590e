#include "core/binding/gaps.hpp"

#include <fmt/core.h>

#include <atomic>
#include <bit>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/data/gather.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

// What float32 or six printed digits may leave of 1 - 1.
constexpr double kLargestRoundedZero = 1e-5;

// x - x is 0, with no bit set, unless x is NaN or infinite. The compiler vectorises this form.
template <class T>
bool are_finite(const T* cells, Index count, Index step) {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  Bits any = 0;
  // NOLINTNEXTLINE(misc-redundant-expression)
  for (Index i = 0; i < count; ++i) any |= std::bit_cast<Bits>(cells[i * step] - cells[i * step]);
  return any == 0;
}

// Walks the cells in the order of memory.
bool is_finite_array(Value array, files::Control control) {
  if (array.kind == TRIVET_TABLE) return false;
  control.piece_bytes /= 8;  // ranges are sized for threads that write, and must not meet on a huge page
  if (array.column_stride > array.row_stride) {
    std::swap(array.rows, array.columns);
    std::swap(array.row_stride, array.column_stride);
  }
  const bool unbroken = array.row_stride == array.columns * array.column_stride;
  std::atomic<bool> finite = true;
  with_cells(array.dtype, array.data.get(), [&]<class T>(const T* cells) {
    files::for_each_range(control, array.rows, array.columns * Index{sizeof(T)}, [&](Index begin, Index end) {
      const Index rows_at_once = unbroken ? end - begin : 1;
      for (Index row = begin; row < end; row += rows_at_once) {
        if (!are_finite(cells + row * array.row_stride, rows_at_once * array.columns, array.column_stride))
          finite = false;
      }
    });
  });
  return finite;
}

bool is_gap(const Value& value, Index row, Index column) {
  const bool text = value.kind == TRIVET_TABLE && value.table[column].is_text();
  return text ? value(row, column) < 0 : std::isnan(value(row, column));
}

std::string name_of(const Binding& binding, Index column) {
  return binding.data.table->column_name(binding.columns.used[column]);
}

[[noreturn]] void refuse_gap(const Binding& binding, Index row, Index column, Missing missing,
                             const Plan& plan) {
  const files::Table& table = *binding.data.table;
  const std::string typed = table.cell_text(row, binding.columns.used[column]);
  const bool from_step = find_named(plan.inputs, binding.data.name) == nullptr;
  const std::string advice = from_step
                                 ? fmt::format("It comes from {}.", binding.data.name)
                                 : fmt::format("{}Set {} to skip such rows.",
                                               missing == Missing::kKeep ? "This step takes no gaps. " : "",
                                               plan.spell_option("missing", "drop"));
  refuse(binding.rows.locate(row),
         fmt::format("{} is missing ({}). {}", files::excerpt(name_of(binding, column)),
                     typed.empty() ? "an empty cell" : files::printable(typed), advice));
}

}  // namespace

void keep_rows(Binding& binding, const std::vector<Index>& positions, const files::Control& control) {
  if (std::ssize(positions) == binding.rows.size()) return;
  if (positions.empty()) refuse(binding.data.table->name, "no row is left once those with gaps are dropped.");
  if (binding.value.rows != binding.rows.size())
    refuse(binding.data.name, "a tree cannot lose the rows that another input of the step lacks.");
  if (binding.value.kind == TRIVET_SPARSE && binding.value.rows != binding.value.columns)
    refuse(binding.data.name,
           "a sparse matrix must be square to lose the rows that another input of the step lacks.");
  auto kept = std::make_shared<std::vector<Index>>();
  for (const Index position : positions) kept->push_back(binding.rows[position]);
  binding.value = gather_rows(binding.value, positions, control);
  binding.rows.kept = std::move(kept);
}

void treat_gaps(Binding& binding, Missing missing, const Plan& plan, const files::Control& control) {
  const Value& value = binding.value;
  if (is_finite_array(value, control)) return;
  const bool pass_on = missing == Missing::kKeep && value.kind == TRIVET_TABLE;
  std::vector<Index> counts(value.columns);
  std::vector<Index> kept;
  for (Index row = 0; row < value.rows; ++row) {
    bool whole = true;
    for (Index column = 0; column < value.columns; ++column) {
      if (std::isinf(value(row, column)))
        refuse(binding.rows.locate(row),
               fmt::format("{} is infinite.", files::excerpt(name_of(binding, column))));
      if (pass_on || !is_gap(value, row, column)) continue;
      if (missing != Missing::kDrop) refuse_gap(binding, row, column, missing, plan);
      ++counts[column];
      whole = false;
    }
    if (whole) kept.push_back(row);
  }
  for (Index column = 0; column < value.columns; ++column) {
    if (counts[column] > 0) binding.gaps.push_back({name_of(binding, column), counts[column]});
  }
  keep_rows(binding, kept, control);
}

void take_lone_triangle(Binding& binding, const files::Control& control) {
  const auto is_blank_above = [](const Value& square) {
    for (Index a = 0; a < square.rows; ++a) {
      for (Index b = a + 1; b < square.rows; ++b) {
        if (!std::isnan(square(a, b))) return false;
      }
    }
    return true;
  };
  Value turned = binding.value;
  std::swap(turned.row_stride, turned.column_stride);
  const bool lower = is_blank_above(binding.value);
  if (lower == is_blank_above(turned)) return;
  // Any other diagonal shows these to be something else, such as similarities.
  for (Index a = 0; a < turned.rows; ++a) {
    if (std::abs(turned(a, a)) > kLargestRoundedZero) {
      refuse(binding.locate(a, a),
             fmt::format("the distance of a row to itself must be 0; found {}.", turned(a, a)));
    }
  }
  binding.value =
      gather_distances(lower ? turned : binding.value, first_numbers(turned.rows), TRIVET_CONDENSED, control);
  binding.notes.push_back(fmt::format("the {} triangle gives the distances", lower ? "lower" : "upper"));
}

void drop_blank_distances(Binding& binding, const files::Control& control) {
  const Distances distances(binding.value.cells_abi());
  const Index n = distances.rows();
  std::vector<Index> kept;
  for (Index a = 0; a < n; ++a) {
    Index b = 0;
    while (b < n && (b == a || std::isnan(distances(a, b)))) ++b;
    if (b < n || n == 1) kept.push_back(a);
  }
  keep_rows(binding, kept, control);
}

}  // namespace trivet::core
