// Where merging stops. `single-linkage` and `cut` take the same two parameters.
#pragma once

#include <string>

#include "trivet/plugin.hpp"

namespace trivet::single_linkage {

inline Parameter min_clusters_parameter() {
  return {.name = "min_clusters",
          .help = "Stop when this many clusters are left",
          .least = 1,
          .fallback = Index{1}};
}

inline Parameter distance_limit_parameter(const char* name, const char* help) {
  return {.name = name, .help = help, .type = TRIVET_REAL, .flags = TRIVET_OPTIONAL, .least = 0};
}

inline Parameter max_distance_parameter() {
  return distance_limit_parameter("max_distance", "Stop before the first merge at a greater distance");
}

// Infinite if the parameter was left out.
inline double distance_limit(const Call& call, const char* name) {
  return call.has(name) ? call.real(name) : kInfinity;
}

// How many merges of `rows` rows leave min_clusters clusters.
inline Index most_merges(const Call& call, Index rows) {
  const Index clusters = call.integer("min_clusters");
  if (clusters > rows) {
    throw BadInput(std::to_string(rows) + " rows cannot form " + std::to_string(clusters) +
                       " clusters. Ask for at most as many clusters as there are rows.",
                   {"min_clusters"});
  }
  return rows - clusters;
}

}  // namespace trivet::single_linkage
