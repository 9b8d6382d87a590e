#include "plugins/eigen/methods/operators.hpp"

#include <algorithm>
#include <array>

namespace trivet::eigen {
namespace {

// A penalty exceeds the rest of its row, and the softest row's diagonal, by this factor. Smaller ones
// converge by themselves: trouble begins near 1e18.
constexpr double kPenaltyFactor = 1e10;

}  // namespace

Operators::Operators(DistributedKernels& kernels, const Problem& problem)
    : kernels_(kernels),
      matrix_(kernels_.load(problem.matrix)),
      mass_(problem.mass ? kernels_.load(*problem.mass) : nullptr),
      penalty_weights_(kernels_, kernels.rows()) {
  find_penalty_rows(problem);
}

void Operators::find_penalty_rows(const Problem& problem) {
  const double threshold = kPenaltyFactor * std::max(problem.least_ratio, problem.negligible);
  std::vector<double> weights;
  for (Index row = 0; row < problem.rows(); ++row) {
    const double pivot = problem.diagonal[row];
    if (pivot <= threshold * problem.mass_diagonal(row)) continue;
    double whole_row = 0;
    for (const double value : problem.matrix.values_of(row)) whole_row += std::abs(value);
    if (pivot < kPenaltyFactor * (whole_row - pivot)) continue;
    weights.resize(problem.rows());
    weights[row] = 1 / pivot;
    least_penalty_ = std::min(least_penalty_, pivot / problem.mass_diagonal(row));
  }
  if (weights.empty()) return;
  kernels_.upload(kernels_.distribution().own_part(weights.data()).data(), penalty_weights_.reshape(1));
}

Block Operators::times_mass(Block x, BlockBuffer& room) const {
  if (!mass_ || x.columns == 0) return x;
  mass_->multiply(x, room.reshape(x.columns));
  return room.get();
}

bool Operators::settle_penalty_rows(Block x, Block residuals, std::span<const double> values,
                                    BlockBuffer& room) const {
  // A vector with a larger value lives in those rows, and is left as it is.
  const double ceiling = least_penalty_ / std::sqrt(kPenaltyFactor);
  if (penalty_weights_.get().columns == 0) return false;
  kernels_.pick(residuals, successive_columns(0, x.columns), penalty_weights_.get(), room.reshape(x.columns));
  DenseMatrix coefficients(2 * x.columns, x.columns);
  for (int j = 0; j < x.columns; ++j) {
    coefficients(j, j) = 1;
    coefficients(x.columns + j, j) = values[j] < ceiling ? -1 : 0;
  }
  kernels_.combine(std::array{x, room.get()}, coefficients, std::array{x});
  return true;
}

}  // namespace trivet::eigen
