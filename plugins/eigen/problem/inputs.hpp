// Reads a call's parameters and inputs, and makes of them one problem for each connected component.
#pragma once

#include "plugins/eigen/problem/checked_matrix.hpp"
#include "plugins/lib/linalg/sparse/components.hpp"

namespace trivet::eigen {

Settings read_settings(const Call& call);
// 1 if it is left out.
Index checked_k(const Call& call, Index rows);

struct Inputs {
  CheckedMatrix matrix;
  CheckedMatrix mass;  // empty if there is none
  std::optional<Array> start;
  Problem whole;  // which points into the two
  bool buckling = false;
  bool negated = false;  // `matrix` is minus the user's

  // The user's values are those of `whole` times 2 to this power.
  [[nodiscard]] int value_exponent() const { return matrix.exponent - mass.exponent; }
  [[nodiscard]] double copied_bytes() const { return matrix.copied_bytes() + mass.copied_bytes(); }
};
Inputs checked_inputs(const Call& call);

// Makes the largest values the smallest.
void negate_matrix(const Call& call, Inputs& inputs);

struct ComponentProblem {
  SparseRows matrix;  // empty, as is the next, if the component is the whole
  SparseRows mass;
  Problem problem;
};
ComponentProblem component_problem(const Device& device, const Inputs& inputs, const Components& components,
                                   Index component);

// Gives the problem the first `most` columns of `start` that are not zero on `rows`, each with 1 as its
// largest entry.
void take_start(const Array& start, std::span<const std::int32_t> rows, int most, Problem& problem);

// Sets the fields that an iterative solve needs, and clears `definite` if the diagonal shows that it is not.
void read_diagonals(const Device& device, Problem& problem);

}  // namespace trivet::eigen
