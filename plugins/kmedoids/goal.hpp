// What BUILD and SWAP have in common, so that one search (swap_search.hpp) serves both.
//
// Each is a goal: a set of medoids that seeks its next move, which is to add a candidate site or to exchange
// a medoid for it. The search bounds every candidate's gain from nearest() and removal_costs(), by the
// formula in kernels.hpp, and calls score() for the exact gain of the few that may win.
#pragma once

#include <vector>

#include "plugins/kmedoids/problem.hpp"

namespace trivet::kmedoids {

// By site: the reduced distances to the nearest medoid and to the next, and the nearest's slot in the list of
// medoids. While medoids are only added, `second` and `slot` are empty.
struct Nearest {
  std::vector<double> first;
  std::vector<double> second;
  std::vector<std::int32_t> slot;

  // Keeps the memory.
  void clear() {
    first.clear();
    second.clear();
    slot.clear();
  }
};

// How many steps a goal has taken, and the sites that the last may have given other nearest medoids.
struct ChangeLog {
  Index steps = 0;
  std::vector<Site> changed;
};

// What a candidate can gain, exactly.
struct Move {
  ExactSum gain;
  Site site = -1;
  std::int32_t slot = -1;      // of the medoid that it replaces
  Index tie_break = 0;         // the higher wins a tie
  std::vector<Nearby> nearby;  // the sites within Goal::caps() of it
  Index place = -1;            // of the site in the search's order; set by SwapSearch::first()

  [[nodiscard]] bool beats(const Move& other) const {
    const auto order = gain <=> other.gain;
    return std::is_eq(order) ? tie_break > other.tie_break : std::is_gt(order);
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
  // By site, the reduced distance beyond which a candidate changes nothing for it.
  [[nodiscard]] virtual std::span<const double> caps() const = 0;
  [[nodiscard]] virtual Move score(Site candidate, std::vector<Nearby> nearby) const = 0;
  // Its address tells this goal from others, for as long as anyone holds it.
  [[nodiscard]] std::shared_ptr<const ChangeLog> change_log() const { return change_log_; }

 protected:
  void record_step(std::vector<Site> changed) { *change_log_ = {change_log_->steps + 1, std::move(changed)}; }

 private:
  std::shared_ptr<ChangeLog> change_log_ = std::make_shared<ChangeLog>();
};

// Goals that are pursued side by side. One that has been reached is null.
using Goals = std::span<const Goal* const>;

}  // namespace trivet::kmedoids
