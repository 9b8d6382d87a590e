// Brings together what the ranks have found.
#pragma once

#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// The holder of a component that all ranks solve together.
inline constexpr std::int32_t kEveryRank = -1;

// Gives every rank all but the vectors of the components that single ranks have solved.
void share_readings(const Communicator& ranks, std::span<const std::int32_t> holders,
                    std::vector<Pairs>& solved);

// Gives every rank the first one's results of dense algebra. Other processors round in other ways, and could
// choose other vectors for a repeated value.
void agree(const Communicator& ranks, std::initializer_list<Small*> matrices, std::span<double> numbers = {});

// Completes a matrix with rows of `width` cells, of which this rank has filled the rows `mine`.
void complete_rows(const Communicator& ranks, std::span<const std::int32_t> mine, std::span<double> cells,
                   Index width);

}  // namespace trivet::eigen
