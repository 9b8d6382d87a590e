// The dense eigensolver, checked by the definition of its result.
#include <cmath>
#include <numeric>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"
#include "tests/plugins/eigen/solving.hpp"

namespace trivet::eigen {
namespace {

// A V = V diag(values) with V'V = I, and the values add up to the trace.
void check_pairs(Index order, Index keep, const std::function<double(Index, Index)>& upper_cell) {
  SCOPED_TRACE(order);
  std::vector<double> cells(order * order);
  double trace = 0;
  for (Index i = 0; i < order; ++i) {
    for (Index j = i; j < order; ++j) cells[i * order + j] = cells[j * order + i] = upper_cell(i, j);
    trace += cells[i * order + i];
  }
  const Spectrum found = lowest_pairs(tests::BareCall("openmp").get(), cells.data(), order, keep);
  ASSERT_TRUE(std::ranges::is_sorted(found.values));
  const double margin = 1e-13 * std::max(-found.values.front(), found.values.back());
  EXPECT_NEAR(std::reduce(found.values.begin(), found.values.end()), trace, 10 * margin);
  for (Index j = 0; j < keep; ++j) {
    const double* vector = &found.vectors[j * order];
    const auto dot = [&](const double* other) {
      return std::inner_product(vector, vector + order, other, 0.0);
    };
    for (Index i = 0; i < order; ++i)
      ASSERT_NEAR(dot(&cells[i * order]), found.values[j] * vector[i], margin);
    for (Index i = 0; i <= j; ++i) ASSERT_NEAR(dot(&found.vectors[i * order]), i == j ? 1 : 0, 1e-13);
  }
}

double random_entry(Index i, Index j) { return random_cell(1, 1000 * i + j); }

TEST(DenseSpectrum, IsRightAtEveryOrderOnEveryTarget) {
  tests::on_each_simd_target([] {
    for (Index order = 1; order <= 42; ++order) check_pairs(order, order, random_entry);
  });
  check_pairs(450, 35, random_entry);
}

TEST(DenseSpectrum, TakesRepeatsGapsAndAnyScale) {
  check_pairs(50, 50, [](Index, Index) { return 0.0; });
  check_pairs(50, 50, [](Index i, Index j) { return i == j ? 3.0 : 1.0; });
  check_pairs(70, 70, [](Index i, Index j) { return i / 7 == j / 7 ? random_entry(i, j) : 0; });
  check_pairs(60, 60,
              [](Index i, Index j) { return std::ldexp(random_entry(i, j), -8 * static_cast<int>(i + j)); });
  check_pairs(60, 60,
              [](Index i, Index j) { return std::ldexp(random_entry(i, j), 8 * static_cast<int>(i + j)); });
  check_pairs(30, 30, [](Index i, Index j) { return 1e-250 * random_entry(i, j); });
}

}  // namespace
}  // namespace trivet::eigen
