// The contingency table of two labellings: how many rows have each true class and each predicted one. The
// scores of a clustering follow from it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "trivet/call.hpp"

namespace trivet::score {

// Holds only the cells above 0, since a clustering may have nearly as many labels as rows.
struct Contingency {
  struct Cell {
    Index truth;
    Index predicted;
    Index count;
  };

  Index true_classes;
  Index predicted_classes;
  std::vector<Cell> cells;  // ascending by truth, then predicted

  [[nodiscard]] Index rows() const;
};

// Classes count from 0.
Contingency cross_tabulate(std::vector<Index> truth, Index true_classes, std::span<const Index> predicted,
                           Index predicted_classes);

// Hubert and Arabie's index: 1 for equal partitions, near 0 for unrelated ones.
double adjusted_rand(const Contingency& table);

// The most rows that agree when each predicted label is given to at most one true class, and the reverse.
// Nothing if that takes more than about `most_visits` to cells: noisy labels take dozens each.
std::optional<Index> best_matching(Contingency table, const Call& call, Index most_visits);

}  // namespace trivet::score
