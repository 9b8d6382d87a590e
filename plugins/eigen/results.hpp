// Merges the pairs of all components and ranks, and writes those sought as the outputs of the call.
#pragma once

#include "plugins/eigen/problem/inputs.hpp"

namespace trivet::eigen {

// What a solve has found.
struct Solution {
  Components components;
  std::vector<Eigenpairs> solved;  // for each component: all its values, and this rank's rows
  std::optional<Index> counted;    // how many of the values a factor's inertia has confirmed
};

// One pair among those of all components.
struct Found {
  RitzValue ritz;
  Index component = 0;
  int column = 0;
};

// The k lowest in ascending order, or all if there are fewer.
std::vector<Found> lowest_found(const std::vector<Eigenpairs>& solved, Index k);

// The holder of a component that all ranks solve together.
inline constexpr std::int32_t kEveryRank = -1;

// Gives every rank all but the vectors of the components that single ranks have solved.
void share_ritz_values(const Communicator& ranks, std::span<const std::int32_t> holders,
                       std::vector<Eigenpairs>& solved);

// Throws BadInput if fewer pairs exist than are sought.
void report(const Call& call, const Inputs& inputs, const Solution& solution);

}  // namespace trivet::eigen
