// Merges the pairs of all components and ranks, and writes the k smallest as the outputs of the call.
#pragma once

#include "plugins/eigen/problem/inputs.hpp"

namespace trivet::eigen {

// The holder of a component that all ranks solve together.
inline constexpr std::int32_t kEveryRank = -1;

// Gives every rank all but the vectors of the components that single ranks have solved.
void share_ritz_values(const Communicator& ranks, std::span<const std::int32_t> holders,
                       std::vector<Eigenpairs>& solved);

// `solved` has an item for each component, with all its values and this rank's rows.
void report(const Call& call, const Inputs& inputs, const Components& components,
            const std::vector<Eigenpairs>& solved);

}  // namespace trivet::eigen
