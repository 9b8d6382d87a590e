#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "plugins/lib/linalg/dense/flush_to_zero.hpp"
#include "plugins/lib/linalg/dense/product.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen_kernels.hpp"

namespace trivet::linalg {
namespace {

// In a matrix whose largest cell is near 1, a smaller cell is dropped, since its square may underflow.
constexpr double kNegligible = 1e-140;

struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;  // cell i joins rows i and i + 1
};

// A reflector changes A by v w' + w v'. Those of a panel are collected, and subtracted in one product
// (Dongarra, Hammarling and Sorensen 1989).
class Reduction {
 public:
  Reduction(const Call& call, const double* cells, double scale, Diagonalisation& z)
      : call_(call),
        z_(z),
        step_(z.step),
        matrix_(step_ * step_ + kReadAhead, 0),
        panel_(2 * kPanel * step_ + kReadAhead, 0),
        sums_(kParts * step_) {
    for (Index row = 0; row < z.order; ++row) {
      for (Index column = tile_of(row); column < z.order; ++column) {
        matrix_[row * step_ + column] =
            scale * cells[std::min(row, column) * z.order + std::max(row, column)];
      }
    }
    for (std::int32_t row = 0; row < 2 * kPanel; ++row) partners_[row] = row ^ 1;
  }

  Tridiagonal run() {
    Tridiagonal result;
    for (Index j = 0; j < z_.order; ++j) {
      if (held_ == 2 * kPanel) subtract_panel(tile_of(j));
      double* row = &matrix_[j * step_];
      subtract_held({&panel_[j], 0, step_}, 1, tile_of(j), row);
      result.diagonal.push_back(row[j]);
      result.beside.push_back(j + 1 < z_.order ? reflect(j, row) : 0);
    }
    return result;
  }

 private:
  static constexpr Index kPanel = 16;
  static constexpr Index kParts = 4;          // of a product with the matrix, which memory bounds
  static constexpr Index kLeastShared = 400;  // rows left; a product with fewer takes under 10 microseconds

  static Index tile_of(Index row) { return row / kSymmetricTile * kSymmetricTile; }

  // From column `first` on: rows -= weights (the panel, with each v and w swapped).
  void subtract_held(Strided<double> weights, Index count, Index first, double* rows) const {
    if (held_ == 0) return;
    multiply(Product<double>{count,
                             step_ - first,
                             held_,
                             weights,
                             {&panel_[first], step_, partners_.data()},
                             {rows + first, step_},
                             Store::kSubtract});
  }

  void subtract_panel(Index first) {
    const Index left = step_ - first;
    call_.check_stop();
    call_.device().for_ranges(
        left, left > kLeastShared ? 8 * kSymmetricTile : left, [&](Range rows, int /*worker*/) {
          for (Index row = first + rows.begin; row < first + rows.end; row += kSymmetricTile) {
            subtract_held({&panel_[row], 1, step_}, kSymmetricTile, row, &matrix_[row * step_]);
          }
        });
    held_ = 0;
  }

  // Makes the reflector that clears row j beyond cell j + 1, and returns what that cell becomes.
  double reflect(Index j, const double* row) {
    const double head = row[j + 1];
    const double tail = dot_product(row + j + 2, row + j + 2, z_.order - j - 2);
    if (!(tail > kNegligible * kNegligible)) return head;
    const double length = std::copysign(std::sqrt(head * head + tail), head);
    const double scale = 1 / std::sqrt(length * (length + head));  // gives v'v = 2
    double* v = &z_.reflectors[j * step_];
    for (Index i = j + 2; i < z_.order; ++i) v[i] = scale * row[i];
    v[j + 1] = scale * (head + length);

    // w = A v - (v'A v / 2) v
    const Index first = tile_of(j + 1);
    const Index count = step_ - first;
    double* w = &panel_[(held_ + 1) * step_];
    times_matrix(v, first, w);
    std::array<double, 2 * kPanel> along{};
    for (Index r = 0; r < held_; ++r) along[r] = dot_product(&panel_[r * step_ + first], v + first, count);
    subtract_held({along.data()}, 1, first, w);
    const double half = dot_product(v + first, w + first, count) / 2;
    for (Index i = first; i < step_; ++i) w[i] -= half * v[i];
    std::fill(w + tile_of(j), w + j + 1, 0.0);
    std::copy(v + tile_of(j), v + step_, w - step_ + tile_of(j));
    held_ += 2;
    return -length;
  }

  void times_matrix(const double* x, Index first, double* y) {
    const Index parts = step_ - first > kLeastShared ? kParts : 1;
    call_.device().for_each(parts, [&](Index part, int /*worker*/) {
      double* sums = part == 0 ? y : &sums_[part * step_];
      std::fill(sums + first, sums + step_, 0.0);
      add_symmetric_product(matrix_.data(), step_, first + part * kSymmetricTile, parts * kSymmetricTile, x,
                            sums);
    });
    for (Index part = 1; part < parts; ++part) {
      for (Index i = first; i < step_; ++i) y[i] += sums_[part * step_ + i];
    }
  }

  Call call_;
  Diagonalisation& z_;
  Index step_;
  RawVector<double> matrix_;
  RawVector<double> panel_;  // v, w, v, w, ...
  RawVector<double> sums_;
  std::array<std::int32_t, 2 * kPanel> partners_{};
  Index held_ = 0;  // rows of the panel
};

// One implicit QR step on the rows from `rows.begin` to `rows.end` inclusive, with Wilkinson's shift.
void chase_bulge(Tridiagonal& matrix, Range rows, Rotation* rotation) {
  double* d = matrix.diagonal.data();
  double* e = matrix.beside.data();
  const double half_difference = (d[rows.end - 1] - d[rows.end]) / 2;
  const double link = e[rows.end - 1];
  const double shift =
      d[rows.end] -
      link * link /
          (half_difference +
           std::copysign(std::sqrt(half_difference * half_difference + link * link), half_difference));
  double kept = d[rows.begin] - shift;
  double bulge = e[rows.begin];
  double pivot = d[rows.begin];
  double beside = bulge;
  for (Index i = rows.begin; i < rows.end; ++i) {
    const double square = kept * kept + bulge * bulge;
    const double length = std::sqrt(square);
    // The root and the quotient run side by side.
    const double inverse = length * (1 / square);
    const bool turns = square > kNegligible * kNegligible;
    const auto [c, s] = *rotation++ = turns ? Rotation{kept * inverse, bulge * inverse} : Rotation{1, 0};
    if (i > rows.begin) e[i - 1] = length;
    const double change = s * (d[i + 1] - pivot) + 2 * beside * c;
    d[i] = pivot + s * change;
    pivot = d[i + 1] - s * change;
    kept = c * change - beside;
    bulge = s * e[i + 1];
    beside = c * e[i + 1];
  }
  d[rows.end] = pivot;
  e[rows.end - 1] = kept;
}

// Leaves the values on the diagonal.
void diagonalise(const Call& call, Tridiagonal& matrix, Diagonalisation& z) {
  constexpr Index kMostSweepsPerRow = 30;  // two are usual
  const auto coupled = [&](Index i) {
    const double size = std::abs(matrix.diagonal[i]) + std::abs(matrix.diagonal[i + 1]);
    return std::abs(matrix.beside[i]) > std::numeric_limits<double>::epsilon() / 2 * size + kNegligible;
  };
  z.rotations.reserve(3 * z.order * z.order / 2);
  for (Index last = z.order - 1; last > 0;) {
    Index first = last;
    while (first > 0 && coupled(first - 1)) --first;
    if (first > 0) matrix.beside[first - 1] = 0;
    if (first == last) {
      if (--last % kMostSerialOrder == 1) call.check_stop();
      continue;
    }
    if (std::ssize(z.sweeps) > kMostSweepsPerRow * z.order) throw Failure("QR iteration did not converge");
    z.sweeps.push_back({first, last});
    z.rotations.resize(z.rotations.size() + last - first);
    chase_bulge(matrix, {first, last}, &*(z.rotations.end() - (last - first)));
  }
}

}  // namespace

Spectrum lowest_pairs(const Call& call, const double* cells, Index order, Index keep) {
  double largest = std::numeric_limits<double>::min();
  for (Index at = 0; at < order * order; ++at) largest = std::max(largest, std::abs(cells[at]));
  const double unit = std::ldexp(1.0, std::ilogb(largest));
  // An odd number of tiles keeps the rows of one tile in different sets of a cache.
  const Index step = (((order + kSymmetricTile - 1) / kSymmetricTile) | 1) * kSymmetricTile;
  Diagonalisation z{order, step, RawVector<double>(order * step, 0)};
  Tridiagonal matrix = Reduction(call, cells, 1 / unit, z).run();
  diagonalise(call, matrix, z);

  std::vector<Index> ascending(order);
  std::iota(ascending.begin(), ascending.end(), 0);
  std::ranges::stable_sort(ascending, {}, [&](Index i) { return matrix.diagonal[i]; });
  Spectrum result{{}, std::vector<double>(keep * order)};
  for (const Index i : ascending) result.values.push_back(unit * matrix.diagonal[i]);
  const Index grain = order > kMostSerialOrder ? kStripColumns : kMostSerialOrder;
  call.device().for_ranges(keep, grain, [&](Range columns, int /*worker*/) {
    [[maybe_unused]] const FlushToZero flush;
    for (Index first = columns.begin; first < columns.end; first += kStripColumns) {
      call.check_stop();
      const Index count = std::min(kStripColumns, columns.end - first);
      RawVector<double> strip(order * kStripColumns, 0);
      for (Index j = 0; j < count; ++j) strip[ascending[first + j] * kStripColumns + j] = 1;
      multiply_by_vectors(z, strip.data(), count);
      for (Index j = 0; j < count; ++j) {
        for (Index i = 0; i < order; ++i)
          result.vectors[(first + j) * order + i] = strip[i * kStripColumns + j];
      }
    }
  });
  return result;
}

}  // namespace trivet::linalg
