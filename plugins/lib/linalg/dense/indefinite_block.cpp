#include "plugins/lib/linalg/dense/indefinite_block.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "plugins/lib/linalg/dense/product.hpp"

namespace trivet::linalg {
namespace {

// (1 + sqrt(17)) / 8, at which two 1 x 1 pivots let the cells grow as much as one 2 x 2 pivot does.
constexpr double kAlpha = 0.6404;
// Rounding could have made up a smaller pivot.
constexpr double kLeastPivot = 4 * std::numeric_limits<double>::epsilon();

double largest_magnitude(const double* begin, const double* end) {
  double largest = 0;
  for (; begin < end; ++begin) largest = std::max(largest, std::abs(*begin));
  return largest;
}

}  // namespace

void IndefiniteBlock::reduce(const double* block, std::span<const std::uint8_t> barred, double* transform) {
  load(block, barred);
  found_.clear();
  for (Index k = 0, count = 0; k < allowed_; k += count) {
    count = choose_pivot(k);
    for (Index i = k; i < k + count; ++i) row(i)[width_ + i] = 1;
    if (count == 2) rotate(k);
    eliminate(k, count);
  }
  store(transform);
}

void IndefiniteBlock::load(const double* block, std::span<const std::uint8_t> barred) {
  width_ = std::ssize(barred);
  allowed_ = std::ranges::count(barred, 0);
  origins_.resize(width_);
  Index next[2] = {0, allowed_};
  for (int i = 0; i < width_; ++i) origins_[next[barred[i]]++] = i;
  cells_.assign(2 * width_ * width_ + kReadAhead, 0);
  signed_.resize(2 * width_);
  for (Index i = 0; i < width_; ++i) {
    for (Index j = 0; j <= i; ++j) {
      const auto [low, high] = std::minmax(origins_[i], origins_[j]);
      row(i)[j] = row(j)[i] = block[high * width_ + low];
    }
  }
}

// Brings the next pivot to row k, and returns its order. The largest diagonal cell mostly serves, which
// spares the search of the whole block.
Index IndefiniteBlock::choose_pivot(Index k) {
  Index best = k;
  for (Index i = k + 1; i < allowed_; ++i) {
    if (std::abs(row(i)[i]) > std::abs(row(best)[best])) best = i;
  }
  swap(k, k, best);
  const double pivot = std::abs(row(k)[k]);
  if (pivot > kLeastPivot && pivot >= kAlpha * largest_magnitude(row(k) + k + 1, row(k) + allowed_)) return 1;

  double largest = 0;
  for (Index i = k; i < allowed_; ++i) {
    const double in_row = largest_magnitude(row(i) + i + 1, row(i) + allowed_);
    if (in_row > largest) best = i;
    largest = std::max(largest, in_row);
  }
  if (largest <= 2 * kLeastPivot) return 1;
  Index partner = best + 1;
  while (std::abs(row(best)[partner]) != largest) ++partner;
  swap(k, k, best);
  swap(k, k + 1, partner);
  return 2;
}

// Among the rows from k on.
void IndefiniteBlock::swap(Index k, Index one, Index other) {
  if (one == other) return;
  std::swap_ranges(row(one) + k, row(one) + width_ + k, row(other) + k);
  for (Index i = k; i < width_; ++i) std::swap(row(i)[one], row(i)[other]);
  std::swap(origins_[one], origins_[other]);
}

// Jacobi's rotation of the rows k and k + 1.
void IndefiniteBlock::rotate(Index k) {
  double* __restrict first = row(k);
  double* __restrict second = row(k + 1);
  const double link = first[k + 1];
  const double slope = (second[k + 1] - first[k]) / (2 * link);
  const double tangent = std::copysign(1.0, slope) / (std::abs(slope) + std::sqrt(1 + slope * slope));
  const double cosine = 1 / std::sqrt(1 + tangent * tangent);
  const double sine = tangent * cosine;
  first[k] -= tangent * link;
  second[k + 1] += tangent * link;
  for (Index j = k + 2; j < width_ + k + 2; ++j) {
    const double cell = first[j];
    first[j] = cosine * cell - sine * second[j];
    second[j] = sine * cell + cosine * second[j];
  }
}

// Scales the pivots' rows to those of L', and takes them out of the later rows.
void IndefiniteBlock::eliminate(Index k, Index count) {
  const Index next = k + count;
  for (Index i = k; i < next; ++i) {
    double* cells = row(i);
    const bool perturbed = !(std::abs(cells[i]) > kLeastPivot);
    const double value = perturbed ? kLeastPivot : cells[i];
    const double scale = 1 / std::sqrt(std::abs(value));
    const double sign = std::copysign(1.0, value);
    for (Index j = next; j < width_ + next; ++j) cells[j] *= scale;
    for (Index j = next; j < width_; ++j) signed_[(i - k) * width_ + j] = sign * cells[j];
    found_.push_back({.row = origins_[i],
                      .partner = origins_[k + next - 1 - i],
                      .value = value,
                      .beside = largest_magnitude(cells + allowed_, cells + width_),
                      .perturbed = perturbed});
  }
  if (next == width_) return;
  multiply(Product<double>{width_ - next,
                           width_,
                           count,
                           {&signed_[next], 1, width_},
                           {row(k) + next, 2 * width_},
                           {row(next) + next, 2 * width_},
                           Store::kSubtract});
}

void IndefiniteBlock::store(double* transform) {
  const auto store_column = [&](Index i, Index column) {
    for (Index j = 0; j < width_; ++j) transform[origins_[j] * width_ + column] = row(i)[width_ + j];
  };
  pivots_.clear();
  for (const bool positive : {true, false}) {
    for (Index i = 0; i < allowed_; ++i) {
      if ((found_[i].value > 0) != positive) continue;
      store_column(i, std::ssize(pivots_));
      pivots_.push_back(found_[i]);
    }
  }
  for (Index i = allowed_; i < width_; ++i) {
    row(i)[width_ + i] = 1;
    store_column(i, i);
  }
}

DenseMatrix IndefiniteBlock::complement() const {
  const auto order = static_cast<int>(width_ - allowed_);
  DenseMatrix result(order, order);
  for (int i = 0; i < order; ++i)
    std::copy_n(&cells_[2 * width_ * (allowed_ + i) + allowed_], order, &result(i, 0));
  return result;
}

}  // namespace trivet::linalg
