#include "plugins/eigen/methods/rayleigh_ritz.hpp"

#include <Eigen/Core>
#include <Eigen/Jacobi>
#include <Eigen/QR>
#include <algorithm>
#include <limits>
#include <numeric>

#include "plugins/lib/linalg/dense/diagonal_block.hpp"
#include "plugins/lib/linalg/dense/product.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"
#include "trivet/memory.hpp"

namespace trivet::eigen {
namespace {

using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
// A direction that keeps this share of its squared length once the others are taken out is orthonormal to
// eps / share, or 1e-10, after scaling.
constexpr double kSoundShare = 1e-6;
// Shares below this are rounding noise of the Gram matrix.
constexpr double kNoiseShare = 64 * kEpsilon;

Matrix loaded(const DenseMatrix& small) {
  return Eigen::Map<const RowMajor>(small.cells.data(), small.rows, small.columns);
}

Matrix symmetric(const DenseMatrix& lower) { return loaded(lower).selfadjointView<Eigen::Lower>(); }

DenseMatrix stored(const Matrix& matrix) {
  DenseMatrix small(static_cast<int>(matrix.rows()), static_cast<int>(matrix.cols()));
  Eigen::Map<RowMajor>(small.cells.data(), small.rows, small.columns) = matrix;
  return small;
}

// Eigen stores column after column, so this is right' left' in the terms of `multiply`.
Matrix times(const Call& call, const Matrix& left, const Matrix& right) {
  constexpr Index kSharedStrip = 48;
  Matrix product(left.rows(), right.cols());
  const Index depth = left.cols();
  const bool shared = std::max({left.rows(), depth, right.cols()}) > kMostSerialOrder;
  const Index strip = shared ? std::min(kSharedStrip, cached_columns(depth)) : kMostSerialOrder;
  call.device().for_ranges(product.size() > 0 ? left.rows() : 0, strip, [&](Range rows, int /*worker*/) {
    if (shared) call.check_stop();
    RawVector<double> packed(depth * rows.size() + kReadAhead);
    Eigen::Map<Matrix>(packed.data(), rows.size(), depth) = left.middleRows(rows.begin, rows.size());
    multiply(Product<double>{right.cols(),
                             rows.size(),
                             depth,
                             {right.data(), depth},
                             {packed.data(), rows.size()},
                             {product.data() + rows.begin, left.rows()}});
  });
  return product;
}

// basis' matrix basis.
Matrix projected(const Call& call, const Matrix& matrix, const Matrix& basis) {
  return times(call, basis.transpose(), times(call, matrix, basis));
}

// U^-1, where mass = U'U. It halves the matrix until the products no longer pay.
Matrix inverse_factor(const Call& call, const Matrix& mass) {
  constexpr Index kLeastHalved = 32;
  const Index order = mass.rows();
  Matrix inverse = Matrix::Identity(order, order);
  if (mass == inverse) return inverse;
  if (order < kLeastHalved) {
    DenseMatrix cells = stored(mass);
    std::vector<double> room;
    if (!invert_diagonal_block(cells.cells.data(), order, 0, room, 0)) throw SingularMass();
    return loaded(cells);
  }
  const Index first = order / 2;
  const Index second = order - first;
  const Matrix upper = inverse_factor(call, mass.topLeftCorner(first, first));
  const Matrix coupling = times(call, upper.transpose(), mass.topRightCorner(first, second));
  const Matrix lower = inverse_factor(
      call, mass.bottomRightCorner(second, second) - times(call, coupling.transpose(), coupling));
  inverse.topLeftCorner(first, first) = upper;
  inverse.topRightCorner(first, second) = -times(call, upper, times(call, coupling, lower));
  inverse.bottomRightCorner(second, second) = lower;
  return inverse;
}

struct Axes {
  Vector values;
  Matrix vectors;
};

// All values, and the vectors of the lowest.
Axes spectrum(const Call& call, const Matrix& matrix, Index keep) {
  const Spectrum found = lowest_pairs(call, matrix.data(), matrix.rows(), keep);
  return {Eigen::Map<const Vector>(found.values.data(), matrix.rows()),
          Eigen::Map<const Matrix>(found.vectors.data(), matrix.rows(), keep)};
}

// One sweep of Jacobi rotations over the entries that are not small beside their own diagonal entries.
bool rotate_away_coupling(Matrix& matrix, Matrix& vectors) {
  constexpr double kNegligible = 32 * kEpsilon;
  bool rotated = false;
  for (Index j = 1; j < matrix.rows(); ++j) {
    for (Index i = 0; i < j; ++i) {
      const double coupling = matrix(i, j);
      if (coupling * coupling <= kNegligible * kNegligible * std::abs(matrix(i, i) * matrix(j, j))) continue;
      Eigen::JacobiRotation<double> rotation;
      rotation.makeJacobi(matrix, i, j);
      matrix.applyOnTheLeft(i, j, rotation.adjoint());
      matrix.applyOnTheRight(i, j, rotation);
      matrix(i, j) = matrix(j, i) = 0;
      vectors.applyOnTheRight(i, j, rotation);
      rotated = true;
    }
  }
  return rotated;
}

// QR iteration errs by eps times the largest value, which can swamp the smallest: a stiff matrix puts ten
// decades between them. Jacobi rotations then restore each value's own relative accuracy.
Axes graded_spectrum(const Call& call, const Matrix& matrix) {
  constexpr int kMostSweeps = 6;  // each squares the coupling that is left
  Matrix vectors = spectrum(call, matrix, matrix.rows()).vectors;
  Matrix rotated = projected(call, matrix, vectors).selfadjointView<Eigen::Lower>();
  for (int sweep = 0; sweep < kMostSweeps && rotate_away_coupling(rotated, vectors); ++sweep) {
    call.check_stop();
  }
  std::vector<Index> order(matrix.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return rotated(i, i); });
  Axes sorted{Vector(matrix.rows()), Matrix(matrix.rows(), matrix.rows())};
  for (Index i = 0; i < matrix.rows(); ++i) {
    sorted.values(i) = rotated(order[i], order[i]);
    sorted.vectors.col(i) = vectors.col(order[i]);
  }
  return sorted;
}

// Orthonormal columns, as many as there is room for, whose span holds those of `matrix`.
Matrix orthonormal_columns(const Matrix& matrix) {
  Matrix columns = Matrix::Identity(matrix.rows(), std::min(matrix.rows(), matrix.cols()));
  if (columns.size() > 0) columns.applyOnTheLeft(Eigen::HouseholderQR<Matrix>(matrix).householderQ());
  return columns;
}

// Scales columns by the inverse roots of their squared lengths.
Matrix unit_scales(const Vector& squares) {
  if ((squares.array() < 0).any()) throw SingularMass();
  return squares.unaryExpr([](double square) { return square > 0 ? 1 / std::sqrt(square) : 0; }).asDiagonal();
}

// For the Gram matrix of vectors that were of length 1: the share of its squared length that each of their
// principal axes has, and the coefficients that scale it to 1.
Axes unit_axes(const Call& call, const Matrix& gram) {
  Axes axes = spectrum(call, gram, gram.rows());
  for (Index j = 0; j < gram.rows(); ++j)
    axes.vectors.col(j) /= std::sqrt(std::max(axes.values(j), kNoiseShare));
  return axes;
}

}  // namespace

Basis orthonormal_basis(const Call& call, const DenseMatrix& mass, int known) {
  const Matrix gram = symmetric(mass);
  const Index added = gram.rows() - known;
  Matrix basis = Matrix::Zero(gram.rows(), gram.rows());
  basis.topLeftCorner(known, known) = inverse_factor(call, gram.topLeftCorner(known, known));
  if (added == 0) return {stored(basis), {}};

  // Scale W to unit lengths, take K out of it, and turn what is left to its principal axes.
  basis.bottomRightCorner(added, added) = unit_scales(gram.diagonal().tail(added));
  const Matrix old = basis.leftCols(known);
  Matrix fresh = basis.rightCols(added);
  fresh -= times(call, old, times(call, old.transpose(), times(call, gram, fresh)));
  const Axes axes = unit_axes(call, projected(call, gram, fresh));
  if (axes.values(0) < -kSoundShare) throw SingularMass();
  fresh = times(call, fresh, axes.vectors);

  const Index sound = (axes.values.array() >= kSoundShare).count();
  basis.middleCols(known, sound) = fresh.rightCols(sound);
  return {stored(basis.leftCols(known + sound)), stored(fresh)};
}

Extension orthonormal_extension(const Call& call, const DenseMatrix& sums) {
  const Matrix all = loaded(sums);
  const Index added = all.cols();
  const Matrix along = all.topRows(all.rows() - added);
  const Matrix scales = unit_scales(all.bottomRows(added).diagonal());
  const Axes axes =
      unit_axes(call, projected(call, all.bottomRows(added) - times(call, along.transpose(), along), scales));
  const Matrix fresh = times(call, scales, axes.vectors);
  Matrix coefficients(all.rows(), added);
  coefficients.topRows(along.rows()) = -times(call, along, fresh);
  coefficients.bottomRows(added) = fresh;
  return {stored(coefficients), axes.values(0)};
}

RitzStep ritz_step(const Call& call, const DenseMatrix& stiffness, const DenseMatrix& basis, int keep,
                   int previous, std::span<const int> moving) {
  const Matrix transform = loaded(basis);
  const Axes ritz = graded_spectrum(call, projected(call, symmetric(stiffness), transform));
  keep = std::min(keep, basis.columns);
  const Index rest = basis.columns - keep;

  // With the Ritz vectors Z = [Z1 Z2], a column z of Z1 has gained z less its part z0 in the previous
  // vectors. Z2'z is 0, so that gain's part outside Z1 is -Z2 Z2'z0.
  Matrix before(previous, moving.size());
  for (Index j = 0; j < before.cols(); ++j) before.col(j) = ritz.vectors.col(moving[j]).head(previous);
  const Matrix gains =
      orthonormal_columns(times(call, ritz.vectors.topRightCorner(previous, rest).transpose(), before));

  Matrix chosen(basis.columns, keep + gains.cols());
  chosen.leftCols(keep) = ritz.vectors.leftCols(keep);
  chosen.rightCols(gains.cols()) = times(call, ritz.vectors.rightCols(rest), gains);
  return {{ritz.values.data(), ritz.values.data() + keep},
          stored(times(call, transform, chosen)),
          stored(projected(call, ritz.values.tail(rest).asDiagonal(), gains))};
}

RitzStep dense_pairs(const Call& call, const Pencil& pencil, int keep, Accuracy accuracy) {
  const bool has_mass = pencil.mass.rows > 0;
  const Matrix basis = has_mass ? inverse_factor(call, symmetric(pencil.mass)) : Matrix();
  Matrix matrix = symmetric(pencil.stiffness);
  if (has_mass) matrix = projected(call, matrix, basis);
  const Axes whole =
      accuracy == Accuracy::kOfEach ? graded_spectrum(call, matrix) : spectrum(call, matrix, keep);
  const Matrix lowest = whole.vectors.leftCols(keep);
  return {{whole.values.begin(), whole.values.end()}, stored(has_mass ? times(call, basis, lowest) : lowest)};
}

}  // namespace trivet::eigen
