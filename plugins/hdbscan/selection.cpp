#include "plugins/hdbscan/selection.hpp"

#include <cmath>
#include <limits>
#include <utility>

namespace trivet::hdbscan {
namespace {

// For each cluster, whether it is to be chosen unless an ancestor is.
using Winners = std::vector<char>;

// Compares clusters with the winners below them, from the leaves up.
class ExcessOfMass {
 public:
  ExcessOfMass(const CondensedTree& tree, const Stabilities& stabilities)
      : tree_(tree),
        stabilities_(stabilities),
        wins_(tree.clusters()),
        below_(tree.clusters()),
        first_child_(tree.clusters(), kNone),
        next_sibling_(tree.clusters(), kNone) {}

  Winners winners(const Settings& settings) && {
    for (std::int32_t cluster = tree_.clusters() - 1; cluster > kRoot; --cluster) {
      wins_[cluster] = tree_[cluster].size <= settings.max_cluster_size && beats_descendants(cluster) ? 1 : 0;
      const std::int32_t parent = tree_[cluster].parent;
      below_[parent] += wins_[cluster] != 0 ? stabilities_[cluster] : below_[cluster];
      next_sibling_[cluster] = std::exchange(first_child_[parent], cluster);
    }
    // Only the root's last rows would get its label.
    const bool root_may_win =
        settings.allow_single_cluster && tree_[kRoot].last_size <= settings.max_cluster_size;
    wins_[kRoot] = root_may_win && beats_descendants(kRoot) ? 1 : 0;
    return std::move(wins_);
  }

 private:
  static constexpr std::int32_t kNone = -1;

  // No term is negative, so a float64 sum of c rounded stabilities is off by less than c epsilon of itself.
  // That decides all but the closest contests, and those in which a sum overflows.
  [[nodiscard]] bool beats_descendants(std::int32_t cluster) const {
    if (!tree_[cluster].splits) return true;
    const double own = stabilities_[cluster];
    const double error = std::numeric_limits<double>::epsilon() * tree_.clusters() * (own + below_[cluster]);
    if (std::abs(own - below_[cluster]) > error) return own > below_[cluster];
    kernels::ExactSum exact;
    stabilities_.add_exactly(cluster, exact);
    return exact >= exactly_below(cluster);
  }

  [[nodiscard]] kernels::ExactSum exactly_below(std::int32_t cluster) const {
    kernels::ExactSum sum;
    std::vector<std::int32_t> losers{cluster};
    while (!losers.empty()) {
      std::int32_t child = first_child_[losers.back()];
      for (losers.pop_back(); child != kNone; child = next_sibling_[child]) {
        if (wins_[child] != 0) {
          stabilities_.add_exactly(child, sum);
        } else {
          losers.push_back(child);
        }
      }
    }
    return sum;
  }

  const CondensedTree& tree_;
  const Stabilities& stabilities_;
  Winners wins_;
  std::vector<double> below_;  // the total stability of the highest winners below each cluster
  std::vector<std::int32_t> first_child_;
  std::vector<std::int32_t> next_sibling_;
};

// As in scikit-learn, a root that never splits is no leaf.
Winners leaves_of(const CondensedTree& tree) {
  Winners wins(tree.clusters());
  for (std::int32_t cluster = kRoot + 1; cluster < tree.clusters(); ++cluster)
    wins[cluster] = tree[cluster].splits ? 0 : 1;
  return wins;
}

void undo_close_splits(const CondensedTree& tree, const Settings& settings, Winners& wins) {
  for (std::int32_t cluster = tree.clusters() - 1; cluster > kRoot; --cluster) {
    const std::int32_t parent = tree[cluster].parent;
    const bool is_close = wins[cluster] != 0 && tree[cluster].birth < settings.selection_distance;
    if (is_close && (parent != kRoot || settings.allow_single_cluster)) wins[parent] = 1;
  }
}

}  // namespace

Selection::Selection(const CondensedTree& tree, const Stabilities& stabilities, const Settings& settings)
    : tree_(tree), labels_(tree.clusters(), kNoise) {
  Winners wins =
      settings.chooses_leaves ? leaves_of(tree) : ExcessOfMass(tree, stabilities).winners(settings);
  undo_close_splits(tree, settings, wins);
  if (wins[kRoot] != 0) {
    reach_ = settings.selection_distance > 0 ? settings.selection_distance : tree[kRoot].death;
    if (reach_ < tree[kRoot].last_death) return;
    chosen_ = {kRoot};
  }
  // From here on it marks every cluster that is, or lies in, a chosen one.
  for (std::int32_t cluster = kRoot + 1; cluster < tree.clusters(); ++cluster) {
    if (wins[tree[cluster].parent] != 0) {
      wins[cluster] = 1;
    } else if (wins[cluster] != 0) {
      chosen_.push_back(cluster);
    }
  }
  std::ranges::sort(chosen_, {}, [&](std::int32_t cluster) { return tree[cluster].lowest_row; });
  for (std::int32_t label = 0; label < std::ssize(chosen_); ++label) labels_[chosen_[label]] = label;
  for (std::int32_t cluster = kRoot + 1; cluster < tree.clusters(); ++cluster) {
    if (labels_[cluster] == kNoise) labels_[cluster] = labels_[tree[cluster].parent];
  }
}

Index Selection::noise_rows() const {
  if (is_chosen(kRoot))
    return std::ranges::count_if(tree_.rows(), [&](Departure row) { return label(row) == kNoise; });
  Index noise = tree_[kRoot].size;
  for (const std::int32_t cluster : chosen_) noise -= tree_[cluster].size;
  return noise;
}

}  // namespace trivet::hdbscan
