#include "plugins/eigen/problem/checked_matrix.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/eigen/problem/memory.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// Between 2^-100 and 2^100, squares of residuals at the rounding level are still normal numbers.
constexpr int kLargestExponent = 100;

struct Survey {
  double largest = 0;
  bool finite = true;
  // Hashes of the entries below the diagonal, less those of the entries above it, each taken at its mirror
  // image. It is 0 for a symmetric matrix, and for another by a chance of 2^-64.
  std::uint64_t imbalance = 0;
};

Survey survey_rows(const Csr& matrix, Range rows) {
  Survey survey;
  for (Index row = rows.begin; row < rows.end; ++row) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      const Index column = matrix.columns[at];
      const double value = matrix.values[at] + 0.0;  // makes -0 into 0
      const std::uint64_t place = std::min(row, column) << 32 | std::max(row, column);
      const std::uint64_t hash = kernels::Random(std::bit_cast<std::uint64_t>(value)).skip(place).next();
      survey.imbalance += column < row ? hash : (column > row ? -hash : 0);
      if (!(std::abs(value) <= survey.largest)) {
        survey.largest = std::abs(value);
        survey.finite = survey.finite && std::isfinite(value);
      }
    }
  }
  return survey;
}

Survey survey(const Call& call, const Csr& matrix) {
  const Range share = call.communicator().share(matrix.rows);
  std::vector<Survey> pieces(share.size() / kRowGrain + 1);
  call.device().for_ranges(share.size(), kRowGrain, [&](Range rows, int /*worker*/) {
    pieces[rows.begin / kRowGrain] = survey_rows(matrix, {share.begin + rows.begin, share.begin + rows.end});
  });
  Survey whole;
  for (const Survey& piece : call.communicator().all_gather(std::move(pieces))) {
    whole = {std::max(whole.largest, piece.largest), whole.finite && piece.finite,
             whole.imbalance + piece.imbalance};
  }
  return whole;
}

template <class Visit>
void for_entries(const Csr& matrix, const Visit& visit) {
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      visit(row, Index{matrix.columns[at]}, matrix.values[at]);
    }
  }
}

// Whether rounding explains how an entry differs from its mirror image. `size` is the root of the product of
// their rows' largest entries, which an entry that was summed with cancellation errs by a share of.
bool differ_by_rounding(double here, double there, double size) {
  // Sums in float32 are some roundings apart. An entry that one triangle lacks may be a weak link that is
  // given only once, so it must be as small as the roundings of float64 and of twelve printed digits.
  const double share_of_size = here != 0 && there != 0 ? 1e-6 : 1e-10;
  return std::abs(here - there) <= std::max(2 * kSourcePrecision * std::abs(here), share_of_size * size);
}

SparseRows transposed(const Csr& matrix) {
  SparseRows result{RawVector<Index>(matrix.rows + 1), RawVector<std::int32_t>(matrix.entries()),
                    RawVector<double>(matrix.entries())};
  std::vector<Index> next(matrix.rows + 1);
  for_entries(matrix, [&](Index /*row*/, Index column, double /*value*/) { ++next[column + 1]; });
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::ranges::copy(next, result.offsets.begin());
  for_entries(matrix, [&](Index row, Index column, double value) {
    result.columns[next[column]] = static_cast<std::int32_t>(row);
    result.values[next[column]++] = value;
  });
  return result;
}

// (A + A') / 2, times 2^-exponent.
SparseRows symmetrised(const Csr& matrix, int exponent, const char* name) {
  const SparseRows mirror = transposed(matrix);
  std::vector<double> largest(matrix.rows);
  for_entries(matrix, [&](Index row, Index /*column*/, double value) {
    largest[row] = std::max(largest[row], std::abs(value));
  });
  SparseRows result;
  result.reserve(matrix.rows, matrix.entries());
  for (Index row = 0; row < matrix.rows; ++row) {
    Index own = matrix.offsets[row];
    Index other = mirror.offsets[row];
    while (true) {
      const Index own_column = own < matrix.offsets[row + 1] ? matrix.columns[own] : matrix.rows;
      const Index other_column = other < mirror.offsets[row + 1] ? mirror.columns[other] : matrix.rows;
      const Index column = std::min(own_column, other_column);
      if (column == matrix.rows) break;
      const double here = own_column == column ? matrix.values[own++] : 0;
      const double there = other_column == column ? mirror.values[other++] : 0;
      const double size = std::sqrt(largest[row]) * std::sqrt(largest[column]);
      if (!differ_by_rounding(here, there, size)) {
        throw BadInput(
            fmt::format("the matrix is not symmetric: entry ({0}, {1}) is {2} and ({1}, {0}) is {3}, "
                        "counting from 1. If the file holds one triangle, its first line must say "
                        "\"symmetric\"",
                        row + 1, column + 1, here, there),
            {name});
      }
      result.add(column, (std::ldexp(here, -exponent) + std::ldexp(there, -exponent)) / 2);
    }
    result.end_row();
  }
  return result;
}

CheckedMatrix as_given(const Call& call, const char* name) {
  CheckedMatrix result;
  if (call.input(name).kind == TRIVET_VECTOR) {
    const Array cells = call.array(name);
    result.copy.reserve(cells.rows(), cells.rows());
    for (Index row = 0; row < cells.rows(); ++row) {
      result.copy.add(row, cells(row));
      result.copy.end_row();
    }
    result.csr = result.copy.view();
    return result;
  }
  const Sparse input = call.sparse(name);
  if (input.rows != input.columns) {
    throw BadInput(
        fmt::format("the matrix is not square: it has {} rows and {} columns", input.rows, input.columns),
        {name});
  }
  result.csr = {input.rows, input.row_offsets.data(), input.column_indices.data(), input.values.data()};
  return result;
}

}  // namespace

void refuse_entry(const char* name, const char* fault, Index row, Index column, double value,
                  const char* advice) {
  throw BadInput(fmt::format("the {} is not {}: entry ({}, {}), counting from 1, is {}{}", name, fault,
                             row + 1, column + 1, value, advice),
                 {name});
}

CheckedMatrix checked_matrix(const Call& call, const char* name, double held_bytes) {
  CheckedMatrix result = as_given(call, name);
  if (result.csr.rows == 0) throw BadInput("the matrix has no rows", {name});
  const Survey found = survey(call, result.csr);
  if (!found.finite) {
    for_entries(result.csr, [&](Index row, Index column, double value) {
      if (!std::isfinite(value)) refuse_entry(name, "finite", row, column, value);
    });
  }
  if (found.largest > 0 && std::abs(std::ilogb(found.largest)) > kLargestExponent) {
    result.exponent = std::ilogb(found.largest) / 2 * 2;
  }
  if (found.imbalance != 0 || result.exponent != 0) {
    // The transpose and the result.
    const double copy_bytes = 12.0 * result.csr.entries() + 24.0 * result.csr.rows;
    require_memory(call, held_bytes + 2 * copy_bytes, fmt::format("averaging the triangles of the {}", name));
    result.copy = symmetrised(result.csr, result.exponent, name);
    result.csr = result.copy.view();
  }
  return result;
}

}  // namespace trivet::eigen
