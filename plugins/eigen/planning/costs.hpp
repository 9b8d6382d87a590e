// Predicts the seconds and bytes of a solve, for `estimate` and for the choice of a preconditioner. Choices
// follow these predictions and never a clock, so a run repeats exactly.
#pragma once

#include <algorithm>
#include <cstdint>

namespace trivet::eigen {

// How many vectors LOBPCG iterates to find k, with a Cholesky factor or without.
int block_width(int k, bool factored);
// The same with a start, which is checked from at least two random vectors.
inline int block_width_with_start(int k, bool factored) { return std::max(block_width(k, factored), k + 2); }

// The same with Chebyshev's filter, whose products take eight vectors in the time of one.
inline int filter_width(int k) { return (block_width_with_start(k, false) + 7) / 8 * 8; }

// Of the polynomial that stands in for an inverse. Its products then take longer than the rest of a step.
inline constexpr int kInverseDegree = 20;

// The basis of block Lanczos, in vectors.
struct KrylovShape {
  KrylovShape(std::int64_t rows, int k);

  int width;  // of a block
  int least;  // before which it seldom converges
  int most;
  bool dear_checks;  // of convergence, beside a step
};

struct Workload {
  double rows = 0;
  double entries = 0;
  int k = 1;
  bool by_lobpcg = true;
  bool has_mass = false;
  bool has_start = false;
  int workers = 1;
  int ranks = 1;
  bool on_host = true;    // and not on a GPU
  int node_size = 0;      // 0 if unknown
  double run_length = 1;  // of rows with the same columns, which an ordering takes as one
  int least_width = 0;    // of LOBPCG's block
};

struct FactorSize {
  double entries = 0;
  double operations = 0;
};

// What a preconditioner is expected to take.
struct Forecast {
  double setup_seconds = 0;
  double step_seconds = 0;  // of the whole solver
  double steps = 0;
  double bytes = 0;  // the peak on one rank's host, the solver's own included

  [[nodiscard]] double seconds() const { return setup_seconds + steps * step_seconds; }
};

class CostModel {
 public:
  explicit CostModel(const Workload& workload);

  [[nodiscard]] CostModel with_least_width(int width) const;

  static double dense_seconds(double rows, int workers);
  static double dense_bytes(double rows);

  [[nodiscard]] double matrix_bytes() const;
  [[nodiscard]] double block_bytes(bool factored) const;
  [[nodiscard]] double ordering_seconds() const;
  [[nodiscard]] double ordering_bytes() const;
  // What a factor of so many entries adds to a solve, at least.
  [[nodiscard]] static double band_seconds(double entries);
  [[nodiscard]] Forecast jacobi() const;
  [[nodiscard]] Forecast ssor() const;
  // Without the compact copy of the matrix, which it makes only where there is memory to spare. A step has
  // kInverseDegree products.
  [[nodiscard]] Forecast chebyshev() const;
  // One of those.
  [[nodiscard]] double polynomial_product() const;
  [[nodiscard]] Forecast amg() const;
  // The part of its bytes that the levels take on a mesh. Other matrices can fill them in.
  [[nodiscard]] double amg_level_bytes() const;
  // Without the ordering.
  [[nodiscard]] Forecast cholesky(FactorSize size, int cell_bytes) const;
  // The same for a factor in float64 and block Lanczos. LOBPCG may have to go on from that, with the same
  // factor.
  [[nodiscard]] Forecast lanczos(FactorSize size) const;
  // Before the fill is known: the quickest way to the smallest pairs, and Lanczos with its ordering.
  [[nodiscard]] double likely_seconds() const;
  [[nodiscard]] double likely_factor_seconds() const;

 private:
  [[nodiscard]] int width(bool factored, bool with_start) const;
  [[nodiscard]] double columns(bool factored) const;
  [[nodiscard]] double solves() const;
  [[nodiscard]] double solver_step(bool factored) const;
  [[nodiscard]] double solver_bytes(bool factored) const;
  [[nodiscard]] double row_bytes() const;
  [[nodiscard]] double factor_bytes(FactorSize size, int cell_bytes, double columns) const;
  [[nodiscard]] double on_device(double core_seconds, double launches) const;

  Workload work_;
  double cores_;  // what the workers achieve, in cores
};

}  // namespace trivet::eigen
