// How often each true class meets each predicted one.
#pragma once

#include <span>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::score {

struct Meeting {
  Index truth;
  Index predicted;
  Index count;
};

// Holds only the pairs that occur, since a clustering may have nearly as many labels as rows.
struct Contingency {
  Index true_classes;
  Index predicted_classes;
  std::vector<Meeting> meetings;  // ascending by truth, then predicted
};

// Classes count from 0.
Contingency count_meetings(std::span<const Index> truth, Index true_classes, std::span<const Index> predicted,
                           Index predicted_classes);

// Hubert and Arabie's index: 1 for equal partitions, near 0 for unrelated ones.
double adjusted_rand(const Contingency& table);

}  // namespace trivet::score
