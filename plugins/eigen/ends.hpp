// The smallest pairs of a problem, by iteration on each of its connected components.
//
// A small component is solved densely. For a large one this makes a plan, distributes the rows among the
// ranks, sets up a preconditioner and runs a method. Few matrices show at once that they are indefinite, or
// masses that they are singular, so a solve that finds either out begins again, by a method that allows it.
#pragma once

#include "plugins/eigen/results.hpp"

namespace trivet::eigen {

// A component has fewer than k pairs if it has no more, or if the others lie above k values of the rest.
Solution smallest_pairs(const Context& context, const Inputs& inputs);

}  // namespace trivet::eigen
