// What is to be solved, how, and what comes of it.
#pragma once

#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/lib/linalg/distribution/row_distribution.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// The parameters of a call.
struct Settings {
  std::string method;
  std::string preconditioner;
  double tolerance = 0;
  Index max_iterations = 0;
  double omega = 0;
  std::optional<Index> parts;
  Index restart = 0;
};

// What every part of a solve works with.
struct Context {
  Call call;
  Device device;
  Kernels& kernels;
  Settings settings;
  Communicator ranks;  // those that share the solve
};

// A x = value B x on one connected component.
struct Problem {
  Csr matrix;
  std::optional<Csr> mass;
  int k = 1;
  RawVector<double> start;  // `start_columns` vectors, row after row
  int start_columns = 0;
  double value_unit = 1;  // the user's eigenvalues are this problem's times this

  // These four are set before an iterative solve.
  RawVector<double> diagonal;
  RawVector<double> masses;  // B's diagonal; empty if there is no mass
  double least_ratio = 0;    // of the two diagonals; the smallest eigenvalue is no larger
  double negligible = 0;     // values and error bounds below this count as zero

  [[nodiscard]] Index rows() const { return matrix.rows; }
  [[nodiscard]] double mass_diagonal(Index row) const { return mass ? masses[row] : 1; }
};

// An eigenvalue estimate, and how well its vector fits.
struct RitzValue {
  double value = 0;
  double residual = 0;       // |Ax - value Bx|
  double weighted = 0;       // |Bx|
  bool at_rounding = false;  // it converged by the rounding rule, and not by the tolerance
  double one_rounding = 0;   // eps | |A| |x| |, once the vector has been inspected

  [[nodiscard]] bool within(double tolerance) const {
    return residual <= tolerance * std::abs(value) * weighted;
  }
  [[nodiscard]] double relative() const { return residual / (std::abs(value) * weighted); }
  // With B = I, some eigenvalue lies this close to `value`.
  [[nodiscard]] double error_bound() const { return residual / weighted; }
};

// Converged pairs of a problem, ascending to rounding.
struct Eigenpairs {
  std::vector<RitzValue> ritz_values;
  RawVector<double> vectors;    // this rank's rows, one after another, with a column for each reading
  std::vector<double> history;  // for each step, the largest error bound among the pairs being sought
  std::string preconditioner = "none";
  std::shared_ptr<const RowDistribution> rows;  // null unless several ranks hold the vectors
};

}  // namespace trivet::eigen
