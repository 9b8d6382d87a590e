// Writes the outputs and figures of `hdbscan` that are read off its trees. Each is made only if it is wanted.
#pragma once

#include "plugins/hdbscan/hierarchy.hpp"
#include "plugins/hdbscan/selection.hpp"

namespace trivet::hdbscan {

// The outputs with a cell for each row, or for each query.
struct RowOutputs {
  const char* labels;
  const char* probabilities;
  const char* outlier_scores;
};

inline constexpr RowOutputs kOfRows{"labels", "probabilities", "outlier_scores"};
inline constexpr RowOutputs kOfQueries{"predicted", "predicted_probabilities", "predicted_outlier_scores"};

void write_departures(const Call& call, const RowOutputs& names, const Selection& selection,
                      std::span<const Departure> departures);
void write_condensed(const Call& call, const Selection& selection, const Stabilities& stabilities);
// `tree`, `core_distances` and the figure `weight`.
void write_hierarchy(const Call& call, const Hierarchy& hierarchy);

}  // namespace trivet::hdbscan
