// Two cheap guesses at a Cholesky factor's size, before any ordering: the envelope, and the widest level of a
// breadth-first search. Every row has its diagonal entry.
#pragma once

#include "plugins/lib/linalg/sparse/csr.hpp"
#include "trivet/error.hpp"

namespace trivet::linalg {

// The cells between each row's first entry and the diagonal, which hold a factor in the matrix's own order.
double envelope(const Csr& matrix);

// The most rows at one distance from the first.
Index widest_level(const Csr& matrix);

}  // namespace trivet::linalg
