#include "tests/plugins/linkage/reference.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

namespace trivet::tests {
namespace {

using Whole = __int128;

struct Fraction {
  Whole above;
  Whole below;

  // By the whole parts first, so that no product overflows.
  bool operator<(const Fraction& other) const {
    const double rough = static_cast<double>(above) * static_cast<double>(other.below);
    const double other_rough = static_cast<double>(other.above) * static_cast<double>(below);
    if (std::abs(rough - other_rough) > 1e-12 * rough) return rough < other_rough;
    if (above / below != other.above / other.below) return above / below < other.above / other.below;
    return above % below * other.below < other.above % other.below * below;
  }
};

// The power of two that makes all terms whole.
int whole_exponent(const std::vector<double>& terms, int most_bits) {
  int exponent = 0;
  for (const double term : terms) {
    while (std::ldexp(term, exponent) != std::floor(std::ldexp(term, exponent))) ++exponent;
  }
  if (std::ldexp(std::ranges::max(terms), exponent - most_bits) >= 1) throw std::range_error("too many bits");
  return exponent;
}

// A cluster is numbered by its least row.
class Reference {
 public:
  Reference(const PairTable& table, const std::string& method)
      : is_ward_(method == "ward"),
        is_complete_(method == "complete"),
        n_(table.rows),
        sizes_(n_, 1),
        within_(n_),
        nodes_(n_),
        nearest_(n_) {
    const std::vector<double>& terms = method == "average" ? table.distances : table.keys;
    exponent_ = whole_exponent(terms, is_ward_ ? 84 : 104);
    for (const double term : terms) between_.push_back(static_cast<Whole>(std::ldexp(term, exponent_)));
    if (is_complete_) farthest_ = table.distances;
    std::iota(nodes_.begin(), nodes_.end(), 0);
    for (std::size_t a = 0; a < n_; ++a) find_nearest(a);
  }

  std::vector<double> tree() {
    std::vector<double> cells;
    for (std::size_t made = 0; made + 1 < n_; ++made) {
      std::size_t a = 0;
      for (std::size_t other = 1; other < n_; ++other) {
        if (sizes_[other] > 0 && nearest_[other] < n_ &&
            distance(other, nearest_[other]) < distance(a, nearest_[a]))
          a = other;
      }
      const std::size_t b = nearest_[a];
      cells.insert(cells.end(), {std::min(nodes_[a], nodes_[b]), std::max(nodes_[a], nodes_[b]), height(a, b),
                                 static_cast<double>(sizes_[a] + sizes_[b])});
      merge(a, b);
      nodes_[a] = static_cast<double>(n_ + made);
    }
    return cells;
  }

 private:
  [[nodiscard]] Fraction distance(std::size_t a, std::size_t b) const {
    const Whole p = sizes_[a];
    const Whole q = sizes_[b];
    const Whole between = between_[a * n_ + b];
    if (is_ward_) return {2 * (p * q * between - q * q * within_[a] - p * p * within_[b]), p * q * (p + q)};
    return {between, is_complete_ ? 1 : p * q};
  }

  [[nodiscard]] double height(std::size_t a, std::size_t b) const {
    if (is_complete_) return farthest_[a * n_ + b];
    const Fraction exact = distance(a, b);
    const double value =
        std::ldexp(static_cast<double>(exact.above) / static_cast<double>(exact.below), -exponent_);
    return is_ward_ ? std::sqrt(value) : value;
  }

  // Among the later clusters; n if there is none.
  void find_nearest(std::size_t a) {
    nearest_[a] = n_;
    for (std::size_t b = a + 1; b < n_; ++b) {
      if (sizes_[b] > 0 && (nearest_[a] == n_ || distance(a, b) < distance(a, nearest_[a]))) nearest_[a] = b;
    }
  }

  void merge(std::size_t a, std::size_t b) {
    if (is_ward_) within_[a] += within_[b] + between_[a * n_ + b];
    sizes_[a] += sizes_[b];
    sizes_[b] = 0;
    for (std::size_t c = 0; c < n_; ++c) {
      if (sizes_[c] == 0 || c == a) continue;
      Whole& between = between_[a * n_ + c];
      between_[c * n_ + a] = between =
          is_complete_ ? std::max(between, between_[b * n_ + c]) : between + between_[b * n_ + c];
      if (is_complete_)
        farthest_[c * n_ + a] = farthest_[a * n_ + c] =
            std::max(farthest_[a * n_ + c], farthest_[b * n_ + c]);
    }
    for (std::size_t c = 0; c < b; ++c) {
      if (sizes_[c] == 0) continue;
      const bool was_touched = c == a || nearest_[c] == a || nearest_[c] == b;
      if (was_touched || (c < a && !(distance(c, nearest_[c]) < distance(c, a)))) find_nearest(c);
    }
  }

  bool is_ward_;
  bool is_complete_;
  std::size_t n_;
  int exponent_ = 0;
  std::vector<Whole> sizes_;
  std::vector<Whole> between_;  // the sum of the terms between two clusters, or the greatest
  std::vector<Whole> within_;
  std::vector<double> farthest_;
  std::vector<double> nodes_;
  std::vector<std::size_t> nearest_;
};

}  // namespace

std::vector<double> reference_tree(const PairTable& table, const std::string& method) {
  return Reference(table, method).tree();
}

}  // namespace trivet::tests
