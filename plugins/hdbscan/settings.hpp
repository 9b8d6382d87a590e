// The sizes and choices of a call, checked against one another and against the shapes of its inputs.
#pragma once

#include "trivet/call.hpp"

namespace trivet::hdbscan {

struct Settings {
  // Throws BadInput for sizes that make no sense, and for inputs that do not go together.
  explicit Settings(const Call& call);
  bool operator==(const Settings& other) const = default;

  Index rows;
  Index min_cluster_size;
  Index min_samples;
  Index max_cluster_size;
  bool chooses_leaves;
  double selection_distance;
  bool allow_single_cluster;
};

}  // namespace trivet::hdbscan
