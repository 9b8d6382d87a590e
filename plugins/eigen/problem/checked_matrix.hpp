// Refuses matrices that are not square, finite and symmetric, and puts the others in the form that the
// solvers expect.
#pragma once

#include "plugins/eigen/problem/problem.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen {

// An input as a square, finite, exactly symmetric matrix whose squares neither overflow nor vanish.
struct CheckedMatrix {
  Csr csr;
  int exponent = 0;  // the input is `csr` times 2 to this power, which is even
  SparseRows copy;   // what `csr` points into, where the input would not do as it was

  [[nodiscard]] double copied_bytes() const {
    return copy.columns.empty() ? 8.0 * std::ssize(copy.values) : copy.bytes();
  }
};

// A vector stands for the matrix that has it as its diagonal. The call already holds `held_bytes`.
CheckedMatrix checked_matrix(const Call& call, const char* name, double held_bytes);

// Throws the BadInput "the NAME is not FAULT", which names the entry.
[[noreturn]] void refuse_entry(const char* name, const char* fault, Index row, Index column, double value,
                               const char* advice = "");

}  // namespace trivet::eigen
