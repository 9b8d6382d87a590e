// Reads a call's parameters and inputs, and makes of them one problem for each connected component.
#pragma once

#include "plugins/eigen/problem/checked_matrix.hpp"
#include "plugins/lib/linalg/sparse/components.hpp"

namespace trivet::eigen {

Settings read_settings(const Call& call);
Index checked_k(const Call& call, Index rows);

struct Inputs {
  CheckedMatrix matrix;
  CheckedMatrix mass;  // empty if there is none
  std::optional<Array> start;
  Problem whole;  // which points into the two

  [[nodiscard]] double copied_bytes() const {
    return (matrix.copy.columns.empty() ? 0 : matrix.copy.bytes()) +
           (mass.copy.columns.empty() ? 0 : mass.copy.bytes());
  }
};
Inputs checked_inputs(const Call& call);

struct ComponentProblem {
  SparseRows matrix;  // empty, as is the next, if the component is the whole
  SparseRows mass;
  Problem problem;
};
ComponentProblem component_problem(const Inputs& inputs, const Components& components, Index component);

// Gives the problem the first `most` columns of `start` that are not zero on `rows`, each with 1 as its
// largest entry.
void take_start(const Array& start, std::span<const std::int32_t> rows, int most, Problem& problem);

// Sets the fields that an iterative solve needs.
void read_diagonals(const Device& device, Problem& problem);

}  // namespace trivet::eigen
