// Block Lanczos on the inverse of the matrix, with full reorthogonalisation (Grimes, Lewis and Simon 1994).
//
// With M the inverse of A, the blocks Q(0), Q(1), ... are a B-orthonormal basis in which M B is a block
// tridiagonal matrix T. Its largest values are the inverses of those sought. For many pairs that takes far
// less arithmetic than LOBPCG.
#include <algorithm>
#include <array>
#include <cmath>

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
        image_(locked_),
        mass_room_(locked_) {}

  Eigenpairs solve() && {
    if (converge() && !may_hide_repeats()) read_pairs();
    return std::move(pairs_);
  }

 private:
  [[nodiscard]] int width() const { return shape_.width; }
  [[nodiscard]] int size() const { return static_cast<int>(columns_.size()) * width(); }
  [[nodiscard]] int wanted() const { return k_ - locked_.get().columns; }

  bool converge() {
    constexpr int kStepsToDominate = 3;
    int next_check = 0;
    double bound = 0;
    while (wanted() > 0) {
      if ((basis_.empty() && !begin()) || !step()) return false;
      const bool full = size() + locked_.get().columns + 2 * width() > shape_.most;
      const bool early = size() == kStepsToDominate * width();
      if (size() >= next_check || early || full) {
        find_ritz_pairs(early ? size() : std::min(wanted(), size()));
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

  Block add_block() {
    // One allocation gets huge pages sooner, and its unused end costs nothing.
    if (basis_.empty()) cells_ = kernels.allocate(kernels.rows() * shape_.most);
    double* cells = cells_.get() + std::ssize(basis_) * width() * kernels.rows_with_ghosts();
    return basis_.emplace_back(Block{cells, kernels.rows(), width()});
  }

  // A random vector's roundings, which are as large in stiff rows as in soft ones, must not enter the basis.
  bool begin() {
    const Block first = add_block();
    kernels.fill_random(first, pairs_.history.size());
    if (locked_.get().columns > 0 && !orthonormalise_last()) return false;
    preconditioner.apply(operators.times_mass(first, mass_room_), first, 0);
    return orthonormalise_last();
  }

  // Adds a block to the basis, and a column of blocks to T.
  bool step() {
    const Block last = basis_.back();
    preconditioner.apply(operators.times_mass(last, mass_room_), image_.reshape(width()), 0);
    const Block next = add_block();
    kernels.upload(image_.get().data, next);
    if (!orthonormalise_last()) return false;
    columns_.push_back(
        kernels.gram(std::array{last, next}, std::array{operators.times_mass(image_.get(), mass_room_)}));
    return true;
  }

  // The first pass takes out the two blocks before, which hold all but rounding errors, and the next all of
  // them. More follow only where little was left.
  bool orthonormalise_last() {
    constexpr int kMostPasses = 5;
    const Block block = basis_.back();
    for (int pass = 0; pass < kMostPasses; ++pass) {
      std::vector<Block> blocks = side_by_side({locked_.get()});
      blocks.insert(blocks.end(),
                    pass > 0 ? basis_.begin() : basis_.end() - std::min<Index>(std::ssize(basis_), 3),
                    basis_.end());
      const DenseMatrix sums = kernels.gram(blocks, std::array{operators.times_mass(block, mass_room_)});
      if (!std::ranges::all_of(sums.cells, [](double sum) { return std::isfinite(sum); })) return false;
      Extension extension = orthonormal_extension(context.call, sums);
      broadcast_from_first(context.ranks, {&extension.coefficients}, std::span(&extension.kept, 1));
      kernels.combine(blocks, extension.coefficients, std::array{block});
      if (pass > 0 && extension.kept > 0.25) return true;
    }
    return false;
  }

  void find_ritz_pairs(int count) {
    DenseMatrix negated(size(), size());
    for (int column = 0; column < size(); ++column) {
      const int first = column / width() * width();
      for (int row = column; row < std::min(first + 2 * width(), size()); ++row) {
        negated(row, column) = -columns_[column / width()](row - first, column - first);
      }
    }
    ritz_ = dense_pairs(context.call, {std::move(negated)}, count, Accuracy::kOfLargest);
    for (double& value : ritz_.values) value = -value;
    broadcast_from_first(context.ranks, {&ritz_.coefficients}, ritz_.values);
  }

  // M B x / value for the first Ritz vectors x, in the whole basis. The last block's part is x's residual.
  // With it the vector is free of what A would magnify.
  [[nodiscard]] DenseMatrix images(int count) const {
    DenseMatrix result(size() + width(), count);
    for (int row = 0; row < size(); ++row) {
      for (int j = 0; j < count; ++j) result(row, j) = ritz_.coefficients(row, j);
    }
    for (int row = 0; row < width(); ++row) {
      for (int j = 0; j < count; ++j) {
        for (int i = 0; i < width(); ++i) {
          result(size() + row, j) +=
              columns_.back()(width() + row, i) * result(size() - width() + i, j) / ritz_.values[j];
        }
      }
    }
    return result;
  }

  // Also gives the largest estimate of |Ax - value Bx| / |Bx|.
  int count_open(double& bound) const {
    const int count = std::min(wanted(), size());
    const DenseMatrix parts = images(count);
    int open = wanted() - count;
    bound = 0;
    for (int j = 0; j < count; ++j) {
      double square = 0;
      for (int row = size(); row < parts.rows; ++row) square += parts(row, j) * parts(row, j);
      open += ritz_.values[j] > 0 && std::sqrt(square) <= tolerance_ ? 0 : 1;
      bound = std::max(bound, std::sqrt(square) / ritz_.values[j]);
    }
    return open;
  }

  // The locked vectors, and after them the images of `count` Ritz vectors.
  BlockBuffer all_vectors(int count) {
    const int locked = locked_.get().columns;
    const DenseMatrix parts = count > 0 ? images(count) : DenseMatrix();
    DenseMatrix coefficients(locked + parts.rows, locked + count);
    for (int j = 0; j < locked; ++j) coefficients(j, j) = 1;
    for (int row = 0; row < parts.rows; ++row) {
      for (int j = 0; j < count; ++j) coefficients(locked + row, locked + j) = parts(row, j);
    }
    std::vector<Block> blocks = side_by_side({locked_.get()});
    blocks.insert(blocks.end(), basis_.begin(), basis_.end());
    BlockBuffer vectors(kernels, kernels.rows());
    kernels.combine(blocks, coefficients, std::array{vectors.reshape(locked + count)});
    for (int j = 0; j < count; ++j) values_.push_back(1 / ritz_.values[j]);
    basis_.clear();
    cells_.reset();
    columns_.clear();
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
    operators.multiply(x.get(), image_.reshape(k_));
    const ResidualSquares squares =
        kernels.residuals(image_.get(), operators.times_mass(x.get(), mass_room_), values_);
    for (int j = 0; j < k_; ++j) {
      pairs_.ritz_values.push_back(
          {values_[j], std::sqrt(squares.residual[j]), std::sqrt(squares.weighted[j])});
    }
    image_.release();
    pairs_.vectors.resize(x.get().cells());
    kernels.download(x.get(), pairs_.vectors.data());
  }

  int k_;
  KrylovShape shape_;
  double tolerance_;
  bool tightened_ = false;
  BlockBuffer locked_, image_, mass_room_;
  std::shared_ptr<double> cells_;
  std::vector<Block> basis_;          // one block more than T has
  std::vector<DenseMatrix> columns_;  // of T: a diagonal block, and the one below it
  RitzStep ritz_;                     // of T, descending
  std::vector<double> values_;        // of the problem, for the vectors made so far
  Eigenpairs pairs_{.rows = rows};
};

}  // namespace

Eigenpairs lanczos(const Iteration& iteration) { return Lanczos(iteration).solve(); }

}  // namespace trivet::eigen
