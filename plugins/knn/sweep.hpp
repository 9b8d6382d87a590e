// Chooses k from a list by leave-one-out cross-validation, with one search for all values.
#pragma once

#include "plugins/knn/model.hpp"

namespace trivet::knn {

// Predicts each voter from the others with every k, makes the output `sweep` and the figure `k`, and returns
// the first best. `others` holds the voters' neighbours for the largest k.
Index choose_k(const Call& call, const Labels& labels, const std::vector<Index>& choices,
               NeighborBatches& others);

}  // namespace trivet::knn
