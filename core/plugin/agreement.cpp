#include "core/plugin/agreement.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace trivet::core {
namespace {

// How far two results lie apart.
class Difference {
 public:
  void add(double a, double b) {
    if (std::isfinite(a)) magnitude_ = std::max(magnitude_, std::abs(a));
    if (a == b || (std::isnan(a) && std::isnan(b))) return;
    largest_ = std::isfinite(a - b) ? std::max(largest_, std::abs(a - b)) : kInfinity;
  }
  void add_mismatch() { largest_ = kInfinity; }

  // Of the largest magnitude in the first result.
  [[nodiscard]] double share() const { return largest_ == 0 ? 0 : largest_ / magnitude_; }
  [[nodiscard]] double largest() const { return largest_; }

 private:
  double largest_ = 0;
  double magnitude_ = 0;
};

void add_table(Difference& difference, const Value& a, const Value& b) {
  for (Index c = 0; c < a.columns; ++c) {
    const TableColumn& first = a.table[c];
    const TableColumn& second = b.table[c];
    if (first.is_text() != second.is_text() || (first.is_text() && *first.dictionary != *second.dictionary))
      return difference.add_mismatch();
    for (Index row = 0; row < a.rows; ++row) {
      if (!first.is_text()) difference.add(first[row], second[row]);
      if (first.is_text() && first[row] != second[row]) difference.add_mismatch();
    }
  }
}

bool have_same_shape(const Value& a, const Value& b) {
  if (a.kind != b.kind || a.rows != b.rows || a.columns != b.columns) return false;
  if (a.kind != TRIVET_SPARSE) return true;
  const Sparse first(a.cells_abi());
  const Sparse second(b.cells_abi());
  return std::ranges::equal(first.row_offsets, second.row_offsets) &&
         std::ranges::equal(first.column_indices, second.column_indices);
}

Difference difference_between(const Value& a, const Value& b) {
  Difference difference;
  if (!have_same_shape(a, b)) {
    difference.add_mismatch();
  } else if (a.kind == TRIVET_TABLE) {
    add_table(difference, a, b);
  } else {
    for (Index i = 0, count = a.cell_count(); i < count; ++i)
      difference.add(cell_as_double(a.dtype, a.data.get(), i), cell_as_double(b.dtype, b.data.get(), i));
  }
  return difference;
}

Difference difference_between(const Scalar& a, const Scalar& b) {
  const auto number = [](const Scalar& scalar) {
    return std::holds_alternative<Index>(scalar) ? static_cast<double>(std::get<Index>(scalar))
                                                 : std::get<double>(scalar);
  };
  Difference difference;
  if (a.index() == b.index() && (std::holds_alternative<Index>(a) || std::holds_alternative<double>(a))) {
    difference.add(number(a), number(b));
  } else if (a != b) {
    difference.add_mismatch();
  }
  return difference;
}

// `Declared` is Output or Figure, and `Results` holds them by name.
template <class Declared, class Results>
void judge(Agreement& agreement, const std::vector<Declared>& declared, const Results& first,
           const Results& second, double error_bound) {
  for (const Declared& item : declared) {
    const auto is_it = [&](const auto& entry) { return entry.first == item.name; };
    const auto a = std::ranges::find_if(first, is_it);
    const auto b = std::ranges::find_if(second, is_it);
    if (a == first.end() && b == second.end()) continue;
    Difference difference;
    if (a == first.end() || b == second.end()) {
      difference.add_mismatch();
    } else {
      difference = difference_between(a->second, b->second);
    }
    const double share = difference.share();
    agreement.identical = agreement.identical && share == 0;
    if (share <= item.tolerance || (item.tolerance > 0 && difference.largest() <= error_bound)) continue;
    agreement.differences.push_back(std::isinf(share)
                                        ? item.name
                                        : fmt::format("{} by {:.2g} of its magnitude, where {:g} is allowed",
                                                      item.name, share, item.tolerance));
  }
}

// A result that is 0 but for rounding has no magnitude to be judged by, so its plugin says how far it can
// err.
double error_bound_of(const Outcome& outcome) {
  for (const auto& [name, figure] : outcome.figures) {
    if (name == "error_bound" && std::holds_alternative<double>(figure)) return std::get<double>(figure);
  }
  return 0;
}

}  // namespace

Agreement agreement_of(const Declaration& declaration, const Outcome& first, const Outcome& second) {
  Agreement agreement;
  const double error_bound = error_bound_of(first) + error_bound_of(second);
  judge(agreement, declaration.outputs, first.outputs, second.outputs, error_bound);
  judge(agreement, declaration.figures, first.figures, second.figures, error_bound);
  return agreement;
}

}  // namespace trivet::core
