// Reads from a call's parameters which pairs are sought, and refuses those that contradict each other.
#pragma once

#include "plugins/eigen/interior/interior.hpp"

namespace trivet::eigen {

// In the user's units.
Selection read_selection(const Call& call);

inline bool is_at_an_end(const Selection& selection) {
  return selection.kind == Selection::Kind::kSmallest || selection.kind == Selection::Kind::kLargest;
}

// For a problem whose values are the user's times 2^-exponent.
Selection rescaled(Selection selection, int exponent);

}  // namespace trivet::eigen
