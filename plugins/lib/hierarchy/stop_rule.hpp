// The parameters `min_clusters` and `max_distance`, at which merging stops, for every step that takes them.
#pragma once

#include <string>

#include "trivet/plugin.hpp"

namespace trivet::hierarchy {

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

// The parameter min_clusters, or 1 without it. Throws BadInput if there are fewer rows.
inline Index least_clusters(const Call& call, Index rows) {
  const Index clusters = call.has("min_clusters") ? call.integer("min_clusters") : 1;
  if (clusters > rows) {
    throw BadInput(std::to_string(rows) + " rows cannot form " + std::to_string(clusters) +
                       " clusters. Ask for at most as many clusters as there are rows.",
                   {"min_clusters"});
  }
  return clusters;
}

}  // namespace trivet::hierarchy
