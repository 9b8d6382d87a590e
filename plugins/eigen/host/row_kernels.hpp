// SIMD kernels that pass once over some rows of a block: packing, Gram matrices and combinations of
// blocks too narrow to pack, and the sparse product. Each works on one thread.
#pragma once

#include "plugins/eigen/kernels/linalg.hpp"
#include "plugins/lib/linalg/dense/product.hpp"
#include "trivet/device.hpp"

namespace trivet::eigen {

// Copies some rows of blocks that stand side by side into `tile`, whose rows are `step` apart.
void pack_rows(Blocks blocks, Range rows, double* tile, Index step);

// For blocks of one column each, where vectors must run along the rows. sums += left' right, row after row.
void add_dot_products(Blocks left, Blocks right, Range rows, double* sums);
// out = in weights. `out` may be among `in`.
void add_up_columns(Blocks in, const double* weights, Range rows, Block out);

// Whether a row of theirs fits two vectors, no two blocks sharing one. Packing those would cost as much as
// multiplying them.
bool are_narrow(Blocks blocks);
// sums += left' right, for narrow `right`.
void add_narrow_gram(Blocks left, Blocks right, Range rows, double* sums);
// out = in weights, for narrow `out`, which may be among `in`.
void combine_narrow(Blocks in, const double* weights, Range rows, Blocks out);

// The rows of a solid's node have the same columns, so three of them can share each load from x.
inline constexpr int kSharedRows = 3;

// Some rows of y = A x, for a matrix with `value_starts`. Where shared[i] is not 0, rows i to i + 2 lie in
// `rows`, and have the same columns and successive values.
void multiply_rows(const Csr& matrix, const std::uint8_t* shared, Range rows, Block x, Block y);

}  // namespace trivet::eigen
