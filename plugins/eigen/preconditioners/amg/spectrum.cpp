#include "plugins/eigen/preconditioners/amg/spectrum.hpp"

#include <array>
#include <numeric>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/eigen/preconditioners/amg/distributed.hpp"
#include "plugins/eigen/preconditioners/amg/host_product.hpp"

namespace trivet::eigen::amg {
namespace {

// So many Lanczos steps come within a few percent, from below. The cycle's smoother still converges on
// eigenvalues a quarter above the top that it was given.
constexpr int kSteps = 10;
constexpr double kMargin = 1.06;

struct Tridiagonal {
  std::vector<double> diagonal;
  std::vector<double> beside;  // entry i joins rows i - 1 and i
};

// By bisection: `bound` is above the spectrum exactly if every pivot of bound I - T is positive.
double largest_eigenvalue(const Tridiagonal& matrix) {
  constexpr int kHalvings = 20;
  double below = 0;
  double above = std::ranges::max(matrix.diagonal) + 2 * std::ranges::max(matrix.beside);
  for (int halving = 0; halving < kHalvings; ++halving) {
    const double bound = (below + above) / 2;
    double pivot = 1;
    for (std::size_t i = 0; i < matrix.diagonal.size() && pivot > 0; ++i) {
      pivot = bound - matrix.diagonal[i] - matrix.beside[i] * matrix.beside[i] / pivot;
    }
    (pivot > 0 ? above : below) = bound;
  }
  return above;
}

template <class Summand>
double sum_of(const Device& device, const BlockMatrix& matrix, const Summand& summand) {
  const Index count = matrix.unknowns();
  std::array<double, kPieces> sums{};
  device.for_ranges(count, piece_length(count), [&](Range range, int /*worker*/) {
    double sum = 0;
    for (Index i = range.begin; i < range.end; ++i) sum += summand(i);
    sums[range.begin / piece_length(count)] = sum;
  });
  return sum_over(ranks_of(matrix), std::accumulate(sums.begin(), sums.end(), 0.0));
}

}  // namespace

float spectral_top(const Device& device, const BlockMatrix& matrix) {
  constexpr double kExhausted = 1e-4;  // what is left of the Krylov space is float32's rounding
  const std::uint64_t seed = seed_on_rank(0, ranks_of(matrix).rank());
  // Lanczos vectors, each stored with its length rather than scaled to 1.
  RawVector<float> current(matrix.unknowns_read());
  RawVector<float> other(matrix.unknowns_read());
  double length = std::sqrt(sum_of(device, matrix, [&](Index i) {
    other[i] = 0;
    current[i] = static_cast<float>(random_cell(seed, i));
    return current[i] * current[i];
  }));
  double last_length = 1;
  Tridiagonal projection;
  for (int step = 0; step < kSteps && length > kExhausted; ++step) {
    projection.beside.push_back(step == 0 ? 0 : length);
    fetch_ghosts(matrix, current.data());
    multiply_on_host(device, matrix, 1,
                     {other.data(),
                      {static_cast<float>(1 / length), current.data()},
                      {static_cast<float>(-length / last_length), other.data()}});
    projection.diagonal.push_back(sum_of(device, matrix, [&](Index i) { return other[i] * current[i]; }) /
                                  length);
    const auto along = static_cast<float>(projection.diagonal.back() / length);
    last_length = length;
    length = std::sqrt(sum_of(device, matrix, [&](Index i) {
      other[i] -= along * current[i];
      return other[i] * other[i];
    }));
    std::swap(current, other);
  }
  return static_cast<float>(kMargin * largest_eigenvalue(projection));
}

}  // namespace trivet::eigen::amg
