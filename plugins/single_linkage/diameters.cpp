#include "plugins/single_linkage/diameters.hpp"

#include <algorithm>
#include <atomic>

namespace trivet::single_linkage {
namespace {

// Testing all the sites of a smaller cluster costs less than keeping its ball.
constexpr std::int32_t kLeastInBall = 32;
// A task tests about this many pairs: enough to repay waking a thread.
constexpr Index kPairsPerTask = 1 << 11;
constexpr Index kTestsBetweenStopChecks = 64;

}  // namespace

Diameters::Diameters(const Call& call, kernels::PairDistances pairs, const Members& members,
                     double max_diameter)
    : call_(call),
      pairs_(std::move(pairs)),
      members_(members),
      max_diameter_(max_diameter),
      far_pairs_(pairs_.size()) {
  for (std::int32_t site = 0; site < pairs_.size(); ++site) far_pairs_[site] = {0, site, site};
}

Diameters::FarPair Diameters::farthest_across(std::int32_t a, std::int32_t b) const {
  FarPair farthest{-1, a, b};
  const auto from = [&](std::int32_t end) {
    const auto to = [&](std::int32_t other) {
      if (farthest.reduced > max_diameter_) return;
      if (const double reduced = pairs_.reduced_distance(end, other); reduced > farthest.reduced)
        farthest = {reduced, end, other};
    };
    to(far_pairs_[b].first);
    if (far_pairs_[b].second != far_pairs_[b].first) to(far_pairs_[b].second);
  };
  from(far_pairs_[a].first);
  if (far_pairs_[a].second != far_pairs_[a].first) from(far_pairs_[a].second);
  return farthest;
}

bool Diameters::try_join(std::int32_t larger, std::int32_t smaller) {
  const FarPair across = farthest_across(larger, smaller);
  if (across.reduced > max_diameter_) return false;
  // Given distances need not obey the triangle inequality, on which a ball rests.
  const bool by_ball = pairs_.points() && members_.count(larger) >= kLeastInBall;
  if (!(by_ball ? try_join_ball(larger, smaller) : all_pairs_fit(larger, smaller))) return false;
  for (const FarPair& far_pair : {far_pairs_[smaller], across}) {
    if (far_pair.reduced > far_pairs_[larger].reduced) far_pairs_[larger] = far_pair;
  }
  return true;
}

bool Diameters::all_pairs_fit(std::int32_t larger, std::int32_t smaller) {
  const std::vector<std::int32_t> sites = members_.list(larger);
  return members_.all_of(smaller,
                         [&](std::int32_t site) { return all_within(pairs_, site, sites, max_diameter_); });
}

bool Diameters::try_join_ball(std::int32_t larger, std::int32_t smaller) {
  if (!balls_.contains(larger)) balls_.try_emplace(larger, pairs_, members_.list(larger), max_diameter_);
  Ball& ball = balls_.at(larger);
  newcomers_.clear();
  members_.for_each(smaller, [&](std::int32_t site) { newcomers_.push_back({ball.radius_of(site), site}); });
  // The farthest are the likeliest to be refused.
  std::ranges::sort(newcomers_, std::ranges::greater(), &Newcomer::radius);

  const Index suspects = ball.suspects(newcomers_.front().radius);
  const Index parts = std::clamp<Index>(suspects / kPairsPerTask, 1, call_.workers());
  std::atomic<bool> refused = false;
  const auto test = [&](Range tests, int /*worker*/) {
    for (Index i = tests.begin; i < tests.end && !refused; ++i) {
      if (i % kTestsBetweenStopChecks == kTestsBetweenStopChecks - 1) call_.check_stop();
      const Newcomer& newcomer = newcomers_[i / parts];
      if (ball.excludes(newcomer.site, newcomer.radius, i % parts, parts)) refused = true;
    }
  };
  if (suspects > 0)
    call_.device().for_ranges(std::ssize(newcomers_) * parts, kPairsPerTask / suspects + 1, test);
  if (refused) return false;

  for (const Newcomer& newcomer : newcomers_) ball.add(newcomer.site, newcomer.radius);
  if (ball.is_outgrown()) balls_.erase(larger);
  balls_.erase(smaller);
  return true;
}

}  // namespace trivet::single_linkage
