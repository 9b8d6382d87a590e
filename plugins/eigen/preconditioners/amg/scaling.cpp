#include "plugins/eigen/preconditioners/amg/scaling.hpp"

#include <array>
#include <cmath>

#include "plugins/lib/linalg/distribution/halo.hpp"

namespace trivet::eigen::amg {
namespace {

// The matrices here are float32 energies of vectors of length 1, so a smaller pivot is rounding.
constexpr double kLeastPivot = 2e-7;

// Overwrites the lower triangle of a symmetric matrix, stored column after column, by its Cholesky factor.
// Raising a pivot factors a matrix with a larger diagonal instead, which is how singular matrices are served.
// Returns the lowest pivot as it was before that.
double factor(double* cells, Index order) {
  double lowest = 1;
  for (Index j = 0; j < order; ++j) {
    double* column = cells + j * order;
    for (Index k = 0; k < j; ++k) {
      const double* earlier = cells + k * order;
      const double weight = earlier[j];
      for (Index i = j; i < order; ++i) column[i] -= weight * earlier[i];
    }
    lowest = std::min(lowest, column[j]);
    column[j] = std::sqrt(std::max(kLeastPivot, std::abs(column[j])));
    for (Index i = j + 1; i < order; ++i) column[i] /= column[j];
  }
  return lowest;
}

// Rounding can leave a semidefinite level so indefinite that a pivot passes through zero early, and the rest
// of the factor blows up. Its unit diagonal is then raised as a whole.
std::vector<double> shifted_factor(const std::vector<double>& matrix, Index order) {
  constexpr double kBlownPivot = -0.01;  // far beyond the rounding in a zero mode's own pivot
  constexpr double kGrowth = 4;
  for (double shift = 0;; shift = kGrowth * std::max(shift, kLeastPivot)) {
    std::vector<double> cells = matrix;
    for (Index j = 0; j < order; ++j) cells[j * order + j] += shift;
    if (factor(cells.data(), order) > kBlownPivot || shift > 1) return cells;
  }
}

// Writes column `j` of the factor's inverse, from row `j` down, into the same rows of `column`.
void invert_column(const double* factor, Index order, Index j, double* column) {
  std::fill(column + j, column + order, 0.0);
  column[j] = 1;
  for (Index k = j; k < order; ++k) {
    const double weight = column[k] /= factor[k * order + k];
    for (Index i = k + 1; i < order; ++i) column[i] -= weight * factor[k * order + i];
  }
}

// With L L' the diagonal block of a node and F = L^-1, the level becomes F A F', F R, P F' and L' B.
template <int Size>
struct NodeBasis {
  std::array<float, Size * Size> inverse;             // F
  std::array<float, Size * Size> inverse_transposed;  // F'
};

template <int Size>
NodeBasis<Size> rebase_candidates(Coarsening& level, Index node) {
  std::array<double, Size * Size> cells{};
  std::copy_n(level.matrix.diagonal_block(node), cells.size(), cells.begin());
  factor(cells.data(), Size);
  NodeBasis<Size> basis{};
  const Index count = level.candidates.count;
  float* candidates = level.candidates.values.data() + node * Size * count;
  for (int j = 0; j < Size; ++j) {
    std::array<double, Size> column{};
    invert_column(cells.data(), Size, j, column.data());
    for (int i = j; i < Size; ++i) {
      basis.inverse[j * Size + i] = basis.inverse_transposed[i * Size + j] = static_cast<float>(column[i]);
    }
    for (Index c = 0; c < count; ++c) {
      double sum = 0;
      for (int i = j; i < Size; ++i) sum += cells[j * Size + i] * candidates[i * count + c];
      candidates[j * count + c] = static_cast<float>(sum);
    }
  }
  return basis;
}

template <int Height, int Inner, int Width>
std::array<float, Height * Width> times(const float* left, const float* right) {
  std::array<float, Height * Width> result{};
  add_block_product<Height, Inner, Width>(left, right, result.data());
  return result;
}

template <int Fine, int Size>
void scale_sized_nodes(const Device& device, Coarsening& level) {
  BlockMatrix& matrix = level.matrix;
  BlockMatrix& restriction = level.restriction;
  RawVector<NodeBasis<Size>> bases(matrix.columns);
  for_each_index(device, matrix.rows,
                 [&](Index node) { bases[node] = rebase_candidates<Size>(level, node); });
  if (matrix.halo) matrix.halo->fetch(bases.data());
  std::array<float, Size * Size> identity{};
  for (int i = 0; i < Size; ++i) identity[i * Size + i] = 1;
  for_each_index(device, matrix.rows, [&](Index node) {
    const auto left = bases[node].inverse;
    for (Index at = matrix.offsets[node]; at < matrix.offsets[node + 1]; ++at) {
      const Index other = matrix.indices[at];
      const auto half = times<Size, Size, Size>(left.data(), matrix.block(at));
      std::ranges::copy(other == node
                            ? identity
                            : times<Size, Size, Size>(half.data(), bases[other].inverse_transposed.data()),
                        matrix.block(at));
    }
    for (Index at = restriction.offsets[node]; at < restriction.offsets[node + 1]; ++at) {
      std::ranges::copy(times<Size, Size, Fine>(left.data(), restriction.block(at)), restriction.block(at));
    }
  });
  for_each_index(device, level.prolongation.blocks(), [&](Index at) {
    float* block = level.prolongation.block(at);
    const auto& right = bases[level.prolongation.indices[at]].inverse_transposed;
    std::ranges::copy(times<Fine, Size, Size>(block, right.data()), block);
  });
}

}  // namespace

void scale_nodes(const Device& device, Coarsening& level) {
  with_node_sizes(level.restriction.width, level.restriction.height,
                  [&](auto fine, auto size) { scale_sized_nodes<fine, size>(device, level); });
}

BlockMatrix inverse_factor(const BlockMatrix& matrix) {
  const Index order = matrix.unknowns();
  const int size = matrix.height;
  std::vector<double> cells(order * order);
  for (Index node = 0; node < matrix.rows; ++node) {
    for (Index at = matrix.offsets[node]; at < matrix.offsets[node + 1]; ++at) {
      for (Index j = 0; j < size; ++j) {
        std::copy_n(matrix.block(at) + j * size, size,
                    &cells[(Index{matrix.indices[at]} * size + j) * order + node * size]);
      }
    }
  }
  cells = shifted_factor(cells, order);

  BlockMatrix inverse{{order, order, 1, 1}, RawVector<Index>(order + 1)};
  for (Index row = 0; row <= order; ++row) inverse.offsets[row] = row * (row + 1) / 2;
  inverse.indices.resize(inverse.blocks());
  inverse.values.resize(inverse.blocks());
  std::vector<double> column(order);
  for (Index j = 0; j < order; ++j) {
    invert_column(cells.data(), order, j, column.data());
    for (Index i = j; i < order; ++i) {
      inverse.indices[inverse.offsets[i] + j] = static_cast<std::int32_t>(j);
      inverse.values[inverse.offsets[i] + j] = static_cast<float>(column[i]);
    }
  }
  return inverse;
}

}  // namespace trivet::eigen::amg
