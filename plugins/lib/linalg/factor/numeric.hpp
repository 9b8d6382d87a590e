// The numeric Cholesky factorisation: fills the panels of a supernodal layout.
#pragma once

#include "plugins/lib/linalg/factor/assembly.hpp"

namespace trivet::linalg {

template <class T>
struct FactorCells {
  RawVector<T> cells;
  std::vector<FactorPanel<T>> panels;
  double largest_shift = 0;  // of any row, on any rank
};

// This rank's cells of L, with L L' = S A S + shift I, where S = diag(scales) makes the diagonal 1. The shift
// is the least that lets the factorisation through, from `least_shift` up. Each panel's diagonal block D is
// stored as the transpose of its inverse, which turns triangular solves into products. T is float or double.
template <class T>
FactorCells<T> factorise(const Call& call, const Csr& matrix, std::span<const double> scales,
                         const SupernodalLayout& layout, double least_shift);

}  // namespace trivet::linalg
