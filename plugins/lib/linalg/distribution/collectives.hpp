// Collective operations that leave every rank with the same dense matrix.
#pragma once

#include <initializer_list>
#include <span>

#include "plugins/lib/linalg/dense/block.hpp"
#include "trivet/communicator.hpp"

namespace trivet::linalg {

// Gives every rank the first one's results of dense algebra. Other processors round in other ways, and could
// choose other vectors for a repeated value.
void broadcast_from_first(const Communicator& ranks, std::initializer_list<DenseMatrix*> matrices,
                          std::span<double> numbers = {});

// Completes a matrix with rows of `width` cells, of which this rank has filled the rows `mine`.
void complete_rows(const Communicator& ranks, std::span<const std::int32_t> mine, std::span<double> cells,
                   Index width);

}  // namespace trivet::linalg
