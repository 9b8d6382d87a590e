#include "plugins/eigen/small_algebra.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <Eigen/Jacobi>
#include <Eigen/QR>
#include <algorithm>
#include <limits>
#include <numeric>

#include "trivet/error.hpp"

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

Matrix loaded(const Small& small) {
  return Eigen::Map<const RowMajor>(small.cells.data(), small.rows, small.columns);
}

Matrix symmetric(const Small& lower) { return loaded(lower).selfadjointView<Eigen::Lower>(); }

Small stored(const Matrix& matrix) {
  Small small(static_cast<int>(matrix.rows()), static_cast<int>(matrix.cols()));
  Eigen::Map<RowMajor>(small.cells.data(), small.rows, small.columns) = matrix;
  return small;
}

// All products go through here, so that Eigen's kernel is compiled once.
Matrix times(const Matrix& left, const Matrix& right) { return left * right; }

// basis' matrix basis.
Matrix projected(const Matrix& matrix, const Matrix& basis) {
  return times(basis.transpose(), times(matrix, basis));
}

[[noreturn]] void refuse_mass() {
  throw BadInput("the mass is not positive definite: x'Bx is not positive for some vector x", {"mass"});
}

// U^-1, where mass = U'U.
Matrix inverse_factor(const Matrix& mass) {
  const Eigen::LLT<Matrix> factor(mass);
  if (factor.info() != Eigen::Success) refuse_mass();
  Matrix inverse = Matrix::Identity(mass.rows(), mass.rows());
  factor.matrixU().solveInPlace(inverse);
  return inverse;
}

struct Spectrum {
  Vector values;
  Matrix vectors;
};

Spectrum spectrum(const Matrix& matrix) {
  const Eigen::SelfAdjointEigenSolver<Matrix> solver(matrix);
  return {solver.eigenvalues(), solver.eigenvectors()};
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
Spectrum graded_spectrum(const Matrix& matrix) {
  constexpr int kMostSweeps = 6;  // each squares the coupling that is left
  Matrix vectors = spectrum(matrix).vectors;
  Matrix rotated = projected(matrix, vectors).selfadjointView<Eigen::Lower>();
  for (int sweep = 0; sweep < kMostSweeps && rotate_away_coupling(rotated, vectors); ++sweep) {
  }
  std::vector<Index> order(matrix.rows());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return rotated(i, i); });
  Spectrum sorted{Vector(matrix.rows()), Matrix(matrix.rows(), matrix.rows())};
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

}  // namespace

Basis orthonormal_basis(const Small& mass, int known) {
  const Matrix gram = symmetric(mass);
  const Index added = gram.rows() - known;
  Matrix basis = Matrix::Zero(gram.rows(), gram.rows());
  basis.topLeftCorner(known, known) = inverse_factor(gram.topLeftCorner(known, known));
  if (added == 0) return {stored(basis), {}};

  // Scale W to unit lengths, take K out of it, and turn what is left to its principal axes.
  for (Index j = known; j < gram.rows(); ++j) {
    if (gram(j, j) < 0) refuse_mass();
    basis(j, j) = gram(j, j) > 0 ? 1 / std::sqrt(gram(j, j)) : 0;
  }
  const Matrix old = basis.leftCols(known);
  Matrix fresh = basis.rightCols(added);
  fresh -= times(old, times(old.transpose(), times(gram, fresh)));
  const Spectrum axes = spectrum(projected(gram, fresh));
  if (axes.values(0) < -kSoundShare) refuse_mass();
  fresh = times(fresh, axes.vectors);
  for (Index j = 0; j < added; ++j) fresh.col(j) /= std::sqrt(std::max(axes.values(j), kNoiseShare));

  const Index sound = (axes.values.array() >= kSoundShare).count();
  basis.middleCols(known, sound) = fresh.rightCols(sound);
  return {stored(basis.leftCols(known + sound)), stored(fresh)};
}

RitzStep ritz_step(const Small& stiffness, const Small& basis, int keep, int previous,
                   std::span<const int> moving) {
  const Matrix transform = loaded(basis);
  const Spectrum ritz = graded_spectrum(projected(symmetric(stiffness), transform));
  keep = std::min(keep, basis.columns);
  const Index rest = basis.columns - keep;

  // With the Ritz vectors Z = [Z1 Z2], a column z of Z1 has gained z less its part z0 in the previous
  // vectors. Z2'z is 0, so that gain's part outside Z1 is -Z2 Z2'z0.
  Matrix before(previous, moving.size());
  for (Index j = 0; j < before.cols(); ++j) before.col(j) = ritz.vectors.col(moving[j]).head(previous);
  const Matrix gains =
      orthonormal_columns(times(ritz.vectors.topRightCorner(previous, rest).transpose(), before));

  Matrix chosen(basis.columns, keep + gains.cols());
  chosen.leftCols(keep) = ritz.vectors.leftCols(keep);
  chosen.rightCols(gains.cols()) = times(ritz.vectors.rightCols(rest), gains);
  return {{ritz.values.data(), ritz.values.data() + keep},
          stored(times(transform, chosen)),
          stored(projected(ritz.values.tail(rest).asDiagonal(), gains))};
}

RitzStep dense_pairs(const Pencil& pencil, int keep) {
  if (pencil.mass.rows > 0) {
    return ritz_step(pencil.stiffness, stored(inverse_factor(symmetric(pencil.mass))), keep, 0, {});
  }
  const Spectrum whole = graded_spectrum(symmetric(pencil.stiffness));
  return {{whole.values.data(), whole.values.data() + keep}, stored(whole.vectors.leftCols(keep))};
}

}  // namespace trivet::eigen
