// The choice of flat clusters from a condensed tree, and the labels and probabilities that follow from it.
//
// By excess of mass, the clusters are those with the greatest total stability, of which none holds another.
// A parent wins an equal total. `selection_distance` then undoes the splits below it (Malzer and Baum 2020).
#pragma once

#include "plugins/hdbscan/settings.hpp"
#include "plugins/hdbscan/stability.hpp"

namespace trivet::hdbscan {

inline constexpr std::int32_t kNoise = -1;

class Selection {
 public:
  Selection(const CondensedTree& tree, const Stabilities& stabilities, const Settings& settings);

  [[nodiscard]] const CondensedTree& tree() const { return tree_; }
  // The cluster of the tree that each label stands for, in order of their lowest rows.
  [[nodiscard]] std::span<const std::int32_t> chosen() const { return chosen_; }
  // That of the chosen cluster which is, or holds, this one; or kNoise.
  [[nodiscard]] std::int32_t label_around(Index cluster) const { return labels_[cluster]; }
  [[nodiscard]] bool is_chosen(Index cluster) const {
    return labels_[cluster] != kNoise && chosen_[labels_[cluster]] == cluster;
  }

  [[nodiscard]] Index noise_rows() const;

  [[nodiscard]] std::int32_t label(Departure at) const {
    return at.distance <= reach_ ? labels_[at.cluster] : kNoise;
  }
  // Its lambda, as a share of that at which its chosen cluster dies.
  [[nodiscard]] double probability(Departure at) const {
    if (label(at) == kNoise) return 0;
    return capped_ratio(tree_.lambda(at.distance), tree_.lambda(tree_[chosen_[label(at)]].death));
  }

 private:
  const CondensedTree& tree_;
  std::vector<std::int32_t> chosen_;
  std::vector<std::int32_t> labels_;
  double reach_ =
      kInfinity;  // the root holds every row, so if it is chosen, those that depart above this are noise
};

}  // namespace trivet::hdbscan
