// The smallest pairs by block Lanczos on the inverse of the matrix (Grimes, Lewis and Simon 1994).
//
// The largest values of A^-1 B are the inverses of those sought. For many pairs that takes far less
// arithmetic than LOBPCG.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <optional>

#include "plugins/eigen/methods/block_lanczos.hpp"
#include "plugins/eigen/methods/methods.hpp"
#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/lib/linalg/distribution/collectives.hpp"

namespace trivet::eigen {
namespace {

// Of a relative residual. Below it, rounding decides.
constexpr double kLeastTolerance = 1e-14;

class Lanczos : Iteration {
 public:
  explicit Lanczos(const Iteration& iteration)
      : Iteration(iteration),
        k_(problem.target.count),
        shape_(problem.rows(), k_),
        // The estimate is in the norm of B. Above the ceiling, a pair could pass before a smaller one has
        // shown.
        tolerance_(std::clamp(problem.target.tolerance / 4, kLeastTolerance, 1e-5)),
        locked_(kernels, kernels.rows()),
        mass_room_(locked_),
        space_{context.call, kernels, [this](Block x) { return operators.times_mass(x, mass_room_); }} {}

  Eigenpairs solve() && {
    if (converge() && !may_hide_repeats()) read_pairs();
    return std::move(pairs_);
  }

 private:
  [[nodiscard]] int width() const { return shape_.width; }
  [[nodiscard]] int size() const { return recurrence_ ? recurrence_->size() : 0; }
  [[nodiscard]] int wanted() const { return k_ - locked_.get().columns; }

  bool converge() {
    constexpr int kStepsToDominate = 3;
    int next_check = 0;
    double bound = 0;
    while (wanted() > 0) {
      if (!step()) return false;
      const bool full = size() + locked_.get().columns + 2 * width() > shape_.most;
      const bool early = size() == kStepsToDominate * width();
      if (size() >= next_check || early || full) {
        ritz_ = recurrence_->ritz_pairs(early ? size() : std::min(wanted(), size()));
        int open = count_open(bound);
        if (open == 0 && size() >= shape_.least && !tightened_ && ends_in_mixture()) {
          tightened_ = true;
          tolerance_ = std::max(kMixtureTolerance * tolerance_, kLeastTolerance);
          open = count_open(bound);
        }
        // The next check waits until the open pairs may have converged. Before `least` none counts: where
        // most values are nearly equal, a random vector passes at once.
        next_check =
            std::max(shape_.least, size() + (shape_.dear_checks ? std::max(2 * open, size() / 10) : open));
        if (early && lock_dominant()) {
          next_check = 0;
        } else if ((open == 0 && size() >= shape_.least) || full) {
          pairs_.history.push_back(bound);
          return open == 0;
        }
      }
      record(pairs_, bound);
    }
    return true;
  }

  // False if the basis cannot be extended.
  bool step() {
    if (!recurrence_) {
      const auto inverse = [this](Block in, Block out) { preconditioner.apply(space_.weigh(in), out, 0); };
      recurrence_.emplace(space_, inverse, side_by_side({locked_.get()}), width(), shape_.most,
                          pairs_.history.size());
    }
    if (!recurrence_->exhausted()) recurrence_->step();
    return !recurrence_->exhausted();
  }

  // Also gives the largest estimate of |Ax - value Bx| / |Bx|.
  int count_open(double& bound) const {
    const int count = std::min(wanted(), size());
    int open = wanted() - count;
    bound = 0;
    for (int j = 0; j < count; ++j) {
      const double residual = recurrence_->relative_residual(ritz_, j);
      open += ritz_.values[j] > 0 && residual <= tolerance_ ? 0 : 1;
      bound = std::max(bound, residual / ritz_.values[j]);
    }
    return open;
  }

  // The locked vectors, and after them the images of `count` Ritz vectors.
  BlockBuffer all_vectors(int count) {
    const int locked = locked_.get().columns;
    if (count == 0) return locked_;
    std::vector<int> pairs(count);
    std::iota(pairs.begin(), pairs.end(), 0);
    const DenseMatrix parts = recurrence_->images(ritz_, pairs);
    DenseMatrix coefficients(locked + parts.rows, locked + count);
    for (int j = 0; j < locked; ++j) coefficients(j, j) = 1;
    for (int row = 0; row < parts.rows; ++row) {
      for (int j = 0; j < count; ++j) coefficients(locked + row, locked + j) = parts(row, j);
    }
    std::vector<Block> blocks = side_by_side({locked_.get()});
    std::ranges::copy(recurrence_->basis(), std::back_inserter(blocks));
    BlockBuffer vectors(kernels, kernels.rows());
    kernels.combine(blocks, coefficients, std::array{vectors.reshape(locked + count)});
    for (int j = 0; j < count; ++j) values_.push_back(1 / ritz_.values[j]);
    recurrence_.reset();
    return vectors;
  }

  // The roundings of a zero mode's huge inverse would swamp all other values of T. Such modes converge at
  // once, so they are set aside, and the process begins again without them. Only the first `width` are sure
  // to be the smallest, since a block hides further repeats.
  bool lock_dominant() {
    constexpr double kDominance = 1e6;
    for (int count = 1; count < size() && ritz_.values[count - 1] > 0; ++count) {
      if (ritz_.values[count - 1] <= kDominance * std::abs(ritz_.values[count])) continue;
      locked_ = all_vectors(std::min({count, width(), wanted()}));
      orthonormalise_locked();
      return true;
    }
    return false;
  }

  // Images are orthonormal only to the squares of their residuals, which roundings in the factor keep large.
  void orthonormalise_locked() {
    const std::array locked{locked_.get()};
    const DenseMatrix sums =
        kernels.gram(locked, std::array{operators.times_mass(locked_.get(), mass_room_)});
    Basis basis = orthonormal_basis(context.call, sums, sums.rows);
    broadcast_from_first(context.ranks, {&basis.all});
    kernels.combine(locked, basis.all, locked);
  }

  // A block finds a value no more often than it has columns. More repeats matter only below the last
  // value, but there by any step that exceeds the tolerance.
  [[nodiscard]] bool may_hide_repeats() const {
    constexpr double kRounding = 1e-13;
    const double same = 1 + 100 * tolerance_ + 1e-9;
    const double above_last = 1 + 2 * tolerance_ + kRounding;
    for (int first = 0; first + width() < wanted(); ++first) {
      const double* values = &ritz_.values[first];
      if (values[0] < same * values[width() - 1] && values[0] > above_last * ritz_.values[wanted() - 1]) {
        return true;
      }
    }
    return false;
  }

  // Whether the last value sought is among as many as a block is wide that may be mixtures of one crowd.
  [[nodiscard]] bool ends_in_mixture() const {
    for (int first = std::max(wanted() - width(), 0); first < wanted() && first + width() <= size();
         ++first) {
      const double* inverses = &ritz_.values[first];
      if (may_be_mixture(problem, 1 / inverses[0], 1 / inverses[width() - 1], problem.target.tolerance))
        return true;
    }
    return false;
  }

  void read_pairs() {
    const BlockBuffer x = all_vectors(wanted());
    BlockBuffer image(kernels, kernels.rows());
    operators.multiply(x.get(), image.reshape(k_));
    const ResidualSquares squares =
        kernels.residuals(image.get(), operators.times_mass(x.get(), mass_room_), values_);
    for (int j = 0; j < k_; ++j) {
      pairs_.ritz_values.push_back(
          {values_[j], std::sqrt(squares.residual[j]), std::sqrt(squares.weighted[j])});
    }
    image.release();
    pairs_.vectors.resize(x.get().cells());
    kernels.download(x.get(), pairs_.vectors.data());
  }

  int k_;
  KrylovShape shape_;
  double tolerance_;
  bool tightened_ = false;
  BlockBuffer locked_, mass_room_;
  InnerProductSpace space_;
  std::optional<BlockLanczos> recurrence_;
  RitzStep ritz_;               // of T, descending
  std::vector<double> values_;  // of the problem, for the vectors made so far
  Eigenpairs pairs_{.rows = rows};
};

}  // namespace

Eigenpairs lanczos(const Iteration& iteration) { return Lanczos(iteration).solve(); }

}  // namespace trivet::eigen
