#include "plugins/eigen/methods/block_lanczos.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "plugins/lib/linalg/distribution/collectives.hpp"

namespace trivet::eigen {
namespace {

// For each column of a block, the length below which it is noise. It grows as the columns are scaled up.
class NoiseLevels {
 public:
  // Tells which columns are longer, and forgets the others. `sums` ends in the block's own Gram matrix.
  std::vector<Pick> keep_sound(const DenseMatrix& sums, double least_share) {
    // Columns are mixed, and one that is barely sound must not bring the others down with it.
    constexpr double kLargestShare = 1e-6;
    const bool first = squares_.empty();
    std::vector<Pick> sound;
    std::vector<double> kept;
    for (int j = 0; j < sums.columns; ++j) {
      const double square = sums(sums.rows - sums.columns + j, j);
      const double noise = first ? least_share * least_share * std::abs(square) : squares_[j];
      if (square <= noise) continue;
      sound.push_back({j});
      kept.push_back(std::min(noise, kLargestShare * kLargestShare * square));
    }
    squares_ = std::move(kept);
    return sound;
  }

  // `coefficients` end in those of the block's own columns.
  void combine(const DenseMatrix& coefficients) {
    const auto width = static_cast<int>(squares_.size());
    std::vector<double> combined(width);
    for (int i = 0; i < width; ++i) {
      for (int j = 0; j < width; ++j) {
        combined[j] += squares_[i] * std::pow(coefficients(coefficients.rows - width + i, j), 2);
      }
    }
    squares_ = std::move(combined);
  }

 private:
  std::vector<double> squares_;
};

// A pass reads all blocks side by side. Long ones begin in different sets of a cache, however round their
// length is.
Index padding_for(Index rows) {
  constexpr Index kSets = 512;
  constexpr Index kSetsApart = 67;  // just more than the lines that a pass fetches ahead
  return rows > 64 * kSets ? (kSets + kSetsApart - rows % kSets) % kSets : 0;
}

void keep_columns(DistributedKernels& kernels, std::span<const Pick> picks, Block& block) {
  const Block old = block;
  block.columns = static_cast<int>(picks.size());
  if (picks.empty()) return;
  BlockBuffer kept(kernels, kernels.rows());
  kernels.pick(old, picks, {}, kept.reshape(block.columns));
  kernels.upload(kept.get().data, block);
}

}  // namespace

// More than two passes follow only where little was left.
void InnerProductSpace::orthonormalise(Block& block, Blocks recent, Blocks all) const {
  constexpr int kMostPasses = 5;
  constexpr double kMostlyKept = 0.25;
  NoiseLevels noise;
  for (int pass = 0; pass < kMostPasses && block.columns > 0;) {
    const Blocks others = pass > 0 ? all : recent;
    std::vector<Block> blocks(others.begin(), others.end());
    blocks.push_back(block);
    const DenseMatrix sums = kernels.gram(blocks, std::array{weigh(block)});
    if (!std::ranges::all_of(sums.cells, [](double sum) { return std::isfinite(sum); })) break;
    if (least_share > 0) {
      if (const std::vector<Pick> sound = noise.keep_sound(sums, least_share);
          std::ssize(sound) < block.columns) {
        keep_columns(kernels, sound, block);
        continue;
      }
    }
    Extension extension = orthonormal_extension(call, sums);
    broadcast_from_first(kernels.distribution().ranks(), {&extension.coefficients},
                         std::span(&extension.kept, 1));
    kernels.combine(blocks, extension.coefficients, std::array{block});
    noise.combine(extension.coefficients);
    if (pass++ > 0 && extension.kept > kMostlyKept) return;
  }
  block.columns = 0;
}

BlockLanczos::BlockLanczos(const InnerProductSpace& space, Operation operation, std::vector<Block> locked,
                           int width, int most, std::uint64_t seed)
    : space_(space),
      operation_(std::move(operation)),
      locked_(std::move(locked)),
      padding_(padding_for(space.kernels.rows_with_ghosts())),
      cells_(space.kernels.allocate((space.kernels.rows() + padding_) * most)),
      image_(space.kernels, space.kernels.rows()),
      basis_{{cells_.get(), space.kernels.rows(), width}} {
  space_.kernels.fill_random(basis_.back(), seed);
  if (!locked_.empty()) orthonormalise_last();
  if (exhausted()) return;
  operation_(basis_.back(), basis_.back());
  orthonormalise_last();
}

void BlockLanczos::step() {
  DistributedKernels& kernels = space_.kernels;
  const Block last = basis_.back();
  operation_(last, image_.reshape(last.columns));
  size_ += last.columns;
  basis_.push_back({cells_.get() + size_ * (kernels.rows_with_ghosts() + padding_), last.rows, last.columns});
  kernels.upload(image_.get().data, basis_.back());
  orthonormalise_last();
  columns_.push_back(
      kernels.gram(side_by_side({last, basis_.back()}), std::array{space_.weigh(image_.get())}));
}

// In exact arithmetic, an image has parts only along the two blocks before it.
void BlockLanczos::orthonormalise_last() {
  std::vector<Block> recent = locked_;
  std::vector<Block> all = locked_;
  recent.insert(recent.end(), basis_.end() - std::min<Index>(std::ssize(basis_), 3), basis_.end() - 1);
  all.insert(all.end(), basis_.begin(), basis_.end() - 1);
  space_.orthonormalise(basis_.back(), recent, all);
}

std::vector<Block> BlockLanczos::basis() const {
  return {basis_.begin(), basis_.end() - (exhausted() ? 1 : 0)};
}

RitzStep BlockLanczos::ritz_pairs(int count) const {
  DenseMatrix negated(size_, size_);
  int first = 0;
  for (const DenseMatrix& blocks : columns_) {
    for (int column = 0; column < blocks.columns; ++column) {
      for (int row = column; row < std::min(blocks.rows, size_ - first); ++row) {
        negated(first + row, first + column) = -blocks(row, column);
      }
    }
    first += blocks.columns;
  }
  RitzStep ritz = dense_pairs(space_.call, {std::move(negated)}, count, Accuracy::kOfLargest);
  for (double& value : ritz.values) value = -value;
  broadcast_from_first(space_.kernels.distribution().ranks(), {&ritz.coefficients}, ritz.values);
  return ritz;
}

// Its coefficients in the last block, over the value.
std::vector<double> BlockLanczos::residual(const RitzStep& ritz, int pair) const {
  const DenseMatrix& blocks = columns_.back();
  const int width = blocks.columns;
  std::vector<double> parts(blocks.rows - width);
  for (int row = 0; row < std::ssize(parts); ++row) {
    for (int i = 0; i < width; ++i) {
      parts[row] += blocks(width + row, i) * ritz.coefficients(size_ - width + i, pair) / ritz.values[pair];
    }
  }
  return parts;
}

double BlockLanczos::relative_residual(const RitzStep& ritz, int pair) const {
  const std::vector<double> parts = residual(ritz, pair);
  return std::sqrt(std::inner_product(parts.begin(), parts.end(), parts.begin(), 0.0));
}

DenseMatrix BlockLanczos::images(const RitzStep& ritz, std::span<const int> pairs) const {
  DenseMatrix result(size_ + basis_.back().columns, static_cast<int>(pairs.size()));
  for (int j = 0; j < result.columns; ++j) {
    const std::vector<double> parts = residual(ritz, pairs[j]);
    for (int row = 0; row < result.rows; ++row) {
      result(row, j) = row < size_ ? ritz.coefficients(row, pairs[j]) : parts[row - size_];
    }
  }
  return result;
}

}  // namespace trivet::eigen
