// The kind of step that is sought: a medoid to add, or one to exchange.
#pragma once

#include <vector>

#include "plugins/kmedoids/problem.hpp"

namespace trivet::kmedoids {

// By site: the gaps to the nearest medoid and to the next, and the nearest's slot in the list of medoids.
// While medoids are only added, `second` and `slot` are empty.
struct Nearest {
  std::vector<double> first;
  std::vector<double> second;
  std::vector<std::int32_t> slot;
};

// What a candidate can gain, exactly. Ranks send these to each other.
struct Move {
  ExactSum gain;
  Site site = -1;
  std::int32_t slot = -1;  // of the medoid that it replaces
  Index priority = 0;      // the higher wins a tie

  [[nodiscard]] bool beats(const Move& other) const {
    const auto order = gain <=> other.gain;
    return std::is_eq(order) ? priority > other.priority : std::is_gt(order);
  }
};

class Goal {
 public:
  virtual ~Goal() = default;
  [[nodiscard]] virtual const Nearest& nearest() const = 0;
  // By slot, at most what removing that medoid costs. Empty while medoids are only added.
  [[nodiscard]] virtual std::span<const double> removal_costs() const = 0;
  // A move counts only if it gains more than this.
  [[nodiscard]] virtual double least_gain() const = 0;
  [[nodiscard]] virtual bool is_medoid(Site site) const = 0;
  // From the candidate's gaps to all sites.
  [[nodiscard]] virtual Move score(Site candidate, std::span<const double> gaps) const = 0;
};

// Goals that are pursued side by side. One that has been reached is null.
using Goals = std::span<const Goal* const>;

}  // namespace trivet::kmedoids
