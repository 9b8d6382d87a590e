// Brings together what the ranks have found.
#pragma once

#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// The holder of a component that all ranks solve together.
inline constexpr std::int32_t kEveryRank = -1;

// Gives every rank all but the vectors of the components that single ranks have solved.
void share_ritz_values(const Communicator& ranks, std::span<const std::int32_t> holders,
                       std::vector<Eigenpairs>& solved);

}  // namespace trivet::eigen
