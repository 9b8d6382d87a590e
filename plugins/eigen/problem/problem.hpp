// The symmetric generalised eigenproblem A x = value B x, the settings of its solve, and the pairs found.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

enum class Method { kLobpcg, kCg, kDescent };

// The parameters that say how to solve.
struct Settings {
  Method method = Method::kLobpcg;
  std::string preconditioner;
  Index max_iterations = 0;
  double omega = 0;
  std::optional<Index> parts;
  Index restart = 0;

  [[nodiscard]] bool chosen_by_user() const { return preconditioner != "auto" || method != Method::kLobpcg; }
};

// What every part of a solve works with.
struct Context {
  Call call;
  Device device;
  Kernels& kernels;
  Settings settings;
  Communicator ranks;     // those that share the solve
  double held_bytes = 0;  // of the call's memory, by copies of the input and by other components' pairs
};

// Which pairs are sought: the `count` smallest, each with |Ax - value Bx| <= tolerance |value| |Bx|.
struct Target {
  int count = 1;
  double tolerance = 0;
  // Other components have `count` values up to this one, so a method may leave out the pairs above it.
  double ceiling = std::numeric_limits<double>::infinity();
};

// What the entries of a graph Laplacian show. See laplacian.hpp.
struct LaplacianBounds {
  bool semidefinite = false;  // but for the rounding of its entries, so no negative value refuses it
  double least_value = 0;     // how far below zero a source coarser than float64 may have put a value
  double zero_level = 0;      // a value or residual below it cannot be told from zero; 0 for other matrices
};

// One connected component, or the whole input.
struct Problem {
  Csr matrix;
  std::optional<Csr> mass;
  Target target;
  LaplacianBounds laplacian;
  double value_unit = 1;    // the user's eigenvalues are this problem's times this
  RawVector<double> start;  // `start_columns` vectors, row after row
  int start_columns = 0;
  bool definite = true;        // A is taken to be positive semidefinite, until a vector shows that it is not
  bool definite_mass = true;   // B has been seen to be positive definite; otherwise it may be singular
  bool singular_mass = false;  // B has been seen to be singular, or nearly

  // These four are set before an iterative solve.
  RawVector<double> diagonal;
  RawVector<double> masses;  // B's diagonal, kept positive; empty if there is no mass
  double least_ratio = 0;    // of the two diagonals, or if A is indefinite how far below zero its values may
                             // reach. The smallest value is no larger in magnitude
  double negligible = 0;     // values and error bounds below this count as zero in any matrix

  [[nodiscard]] Index rows() const { return matrix.rows; }
  [[nodiscard]] double mass_diagonal(Index row) const { return mass ? masses[row] : 1; }
};

// An approximate eigenvalue, and how well its vector fits.
struct RitzValue {
  double value = 0;
  double residual = 0;       // |Ax - value Bx|
  double weighted = 0;       // |Bx|
  bool at_rounding = false;  // it converged by the rounding rule, and not by the tolerance
  double one_rounding = 0;   // eps | |A| |x| |, once the vector has been inspected
  double energy = 0;         // |x|'|A||x| / x'Bx, likewise: the size of the terms that add up to the value
  double error = 0;          // of the value, if its method has a better bound than `error_bound`

  [[nodiscard]] bool within(double tolerance) const {
    return residual <= tolerance * std::abs(value) * weighted;
  }
  [[nodiscard]] double relative() const { return residual / (std::abs(value) * weighted); }
  // With B = I, some eigenvalue lies this close to `value`.
  [[nodiscard]] double error_bound() const { return residual / weighted; }
  // A smaller value is what is left of zero, when the terms of x'Ax have 14 digits as in an exported matrix.
  [[nodiscard]] double zero_mode_level() const { return 5e-14 * energy; }
};

// Pairs of a problem, ascending to rounding.
struct Eigenpairs {
  std::vector<RitzValue> ritz_values;
  RawVector<double> vectors;    // this rank's rows, one after another, with a column for each value
  std::vector<double> history;  // for each step, the largest error bound among the pairs being sought
  std::string preconditioner = "none";
  std::shared_ptr<const RowDistribution> rows;  // null unless several ranks hold the vectors

  [[nodiscard]] Index rows_held() const { return std::ssize(vectors) / std::ssize(ritz_values); }
  [[nodiscard]] double largest_error_bound() const {
    double largest = 0;
    for (const RitzValue& ritz : ritz_values) largest = std::max(largest, ritz.error_bound());
    return largest;
  }
};

}  // namespace trivet::eigen
