#include "plugins/eigen/methods/subspace.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/lib/linalg/distribution/collectives.hpp"

namespace trivet::eigen {
namespace {

// X is the result, so it stays orthonormal to a few hundred roundings. An error in P only bends a step.
constexpr double kVectorDrift = 1e-13;
constexpr double kDirectionDrift = 1e-9;
// One pass leaves directions that were noise as vectors in their own right; the second makes them orthogonal.
constexpr int kMostRenewals = 2;

// Copies the `rows` x `columns` cells at a corner of `from` to a corner of `to`.
struct Corner {
  int row = 0;
  int column = 0;
};
void copy_cells(const DenseMatrix& from, Corner source, DenseMatrix& to, Corner target, int rows,
                int columns) {
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      to(target.row + i, target.column + j) = from(source.row + i, source.column + j);
    }
  }
}

// Errors of the Gram matrix add at random, each weighted by the square of its coefficient.
std::vector<double> drift_after(const DenseMatrix& coefficients, const DenseMatrix& mass,
                                std::vector<double> drift) {
  drift.resize(coefficients.rows);
  std::vector<double> after(coefficients.columns);
  for (int i = 0; i < coefficients.rows; ++i) {
    const double error = drift[i] + std::numeric_limits<double>::epsilon() * mass(i, i);
    for (int j = 0; j < coefficients.columns; ++j)
      after[j] += coefficients(i, j) * coefficients(i, j) * error;
  }
  return after;
}

}  // namespace

Subspace::Subspace(const Call& call, DistributedKernels& kernels, const Operators& operators)
    : call_(call),
      kernels_(kernels),
      operators_(operators),
      x_(kernels, kernels.rows()),
      p_(x_),
      w_(x_),
      r_(x_),
      bx_(x_),
      bw_(x_) {}

Block Subspace::unit_residuals(std::span<const int> columns) {
  std::vector<Pick> picks;
  for (const int column : columns) picks.push_back({column, 1 / ritz_values_[column].residual});
  if (!picks.empty()) kernels_.pick(r_.get(), picks, {}, w_.reshape(static_cast<int>(picks.size())));
  return w_.reshape(static_cast<int>(picks.size()));
}

Block Subspace::random_directions(int columns, std::uint64_t seed) {
  kernels_.fill_random(w_.reshape(columns), seed);
  return w_.get();
}

bool Subspace::advance(int keep, std::span<const int> moving) {
  const int previous = x_.get().columns;
  for (int j = 0; j < std::ssize(drift_); ++j) {
    if (drift_[j] > (j < previous ? kVectorDrift : kDirectionDrift)) remeasure_known();
  }
  for (int renewals = 0;; ++renewals) {
    const std::optional<Pencil> pencil = project();
    if (!pencil) {
      read_residuals();
      return false;
    }
    Basis basis = orthonormal_basis(call_, pencil->mass, known_mass_.rows);
    broadcast_from_first(kernels_.distribution().ranks(), {&basis.all, &basis.renewed});
    if (basis.complete() || renewals == kMostRenewals) {
      RitzStep step = ritz_step(call_, pencil->stiffness, basis.all, keep, previous, moving);
      broadcast_from_first(kernels_.distribution().ranks(), {&step.coefficients, &step.direction_stiffness},
                           step.values);
      drift_ = drift_after(step.coefficients, pencil->mass, drift_);
      accept(std::move(step));
      return true;
    }
    kernels_.combine(searched(), basis.renewed, side_by_side({w_.get()}));
    read_residuals();
  }
}

bool Subspace::correct(std::span<const int> moving) {
  const int m = x_.get().columns;
  DenseMatrix coefficients(m + w_.get().columns, m);
  for (int j = 0; j < m; ++j) coefficients(j, j) = 1;
  for (int i = 0; i < std::ssize(moving); ++i)
    coefficients(m + i, moving[i]) = -ritz_values_[moving[i]].residual;
  kernels_.combine(side_by_side({x_.get(), w_.get()}), coefficients, side_by_side({x_.get()}));
  std::swap(x_, w_);
  return restart(m);
}

void Subspace::keep_first(int count) {
  w_.reshape(count);
  if (count > 0) kernels_.pick(x_.get(), successive_columns(0, count), {}, w_.get());
  restart(count);
}

// Begins again from W alone.
bool Subspace::restart(int keep) {
  x_.release();
  for (BlockBuffer* buffer : {&p_, &r_}) buffer->reshape(0);
  known_mass_ = {};
  drift_.clear();
  return advance(keep, {});
}

void Subspace::remeasure_known() {
  const Block p = p_.get();
  const int m = x_.get().columns;
  const Block ap = r_.reshape(p.columns);
  operators_.multiply(p, ap);
  const Block bx = operators_.has_mass() ? bx_.get() : x_.get();
  const DenseMatrix sums =
      kernels_.gram(side_by_side({x_.get(), p}), side_by_side({bx, operators_.times_mass(p, bw_), ap}));
  copy_cells(sums, {}, known_mass_, {}, sums.rows, sums.rows);
  copy_cells(sums, {m, sums.rows}, direction_stiffness_, {}, p.columns, p.columns);
  std::ranges::fill(drift_, 0);
  read_residuals();
}

// Measures S'R and S'[AW BW] for S = [X P W], which uses up R. The rest of the pencil is known, or follows
// from S'AX = S'R + S'BX diag(values), which keeps the digits that S'AX itself would lose near convergence.
std::optional<Pencil> Subspace::project() {
  const Block w = w_.get();
  const int m = x_.get().columns;
  const int known = known_mass_.rows;
  const int size = known + w.columns;
  if (size == 0) return std::nullopt;
  const DenseMatrix residual_sums =
      m > 0 ? kernels_.gram(searched(), side_by_side({r_.get()})) : DenseMatrix();
  const Block aw = r_.reshape(w.columns);
  operators_.multiply(w, aw);
  const DenseMatrix sums = w.columns > 0
                               ? kernels_.gram(searched(), side_by_side({aw, operators_.times_mass(w, bw_)}))
                               : DenseMatrix();
  if (!std::ranges::all_of(sums.cells, [](double sum) { return std::isfinite(sum); })) return std::nullopt;

  Pencil pencil{DenseMatrix(size, size), DenseMatrix(size, size)};
  copy_cells(known_mass_, {}, pencil.mass, {}, known, known);
  copy_cells(direction_stiffness_, {}, pencil.stiffness, {m, m}, known - m, known - m);
  for (int i = 0; i < w.columns; ++i) {
    for (int j = 0; j < size; ++j) {
      pencil.stiffness(known + i, j) = sums(j, i);
      pencil.mass(known + i, j) = sums(j, w.columns + i);
    }
  }
  for (int j = 0; j < m; ++j) {
    for (int i = j; i < size; ++i)
      pencil.stiffness(i, j) = residual_sums(i, j) + pencil.mass(i, j) * values_[j];
  }
  return pencil;
}

void Subspace::accept(RitzStep step) {
  const int m = static_cast<int>(step.values.size());
  const int known = step.coefficients.columns;
  if (known > 0) {
    BlockBuffer x = x_;  // in place, unless the width changes
    if (m != x.get().columns) x.release();
    kernels_.combine(searched(), step.coefficients, side_by_side({x.reshape(m), r_.reshape(known - m)}));
    x_ = x;
    std::swap(p_, r_);
  }
  values_ = std::move(step.values);
  direction_stiffness_ = std::move(step.direction_stiffness);
  known_mass_ = DenseMatrix(known, known);
  for (int j = 0; j < known; ++j) known_mass_(j, j) = 1;
  read_residuals();
  if (m > 0 && operators_.settle_penalty_rows(x_.get(), r_.get(), values_, w_)) {
    read_residuals();
    std::ranges::fill(drift_, 1);
  }
}

void Subspace::read_residuals() {
  const Block x = x_.get();
  if (x.columns == 0) return;
  operators_.multiply(x, r_.reshape(x.columns));
  const ResidualSquares squares = kernels_.residuals(r_.get(), operators_.times_mass(x, bx_), values_);
  ritz_values_.resize(x.columns);
  for (int j = 0; j < x.columns; ++j) {
    ritz_values_[j] = {values_[j], std::sqrt(squares.residual[j]), std::sqrt(squares.weighted[j])};
  }
}

RawVector<double> Subspace::download(int first, int count) {
  kernels_.pick(x_.get(), successive_columns(first, count), {}, w_.reshape(count));
  RawVector<double> cells(w_.get().cells());
  kernels_.download(w_.get(), cells.data());
  return cells;
}

RawVector<double> Subspace::take_vectors(int count) && {
  for (BlockBuffer* buffer : {&p_, &r_, &bx_, &bw_}) buffer->release();
  return download(0, count);
}

}  // namespace trivet::eigen
