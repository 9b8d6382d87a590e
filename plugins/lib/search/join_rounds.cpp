// A member that finds fewer than it asked for has now been joined to all that it reaches, and is finished. In
// a round in which all others ask, a component either merges or is finished, so there are about log n rounds.
//
// Most of the time goes to those last searches, which find nothing. If one component holds most members, it
// waits, and is spared them. Otherwise each member searches only among those after it, which halves them.
#include "plugins/lib/search/join_rounds.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/search/ranks/site_turns.hpp"

namespace trivet::kernels {
namespace {

// Fewer leave many small components, and more cost a measured pair each.
constexpr Index kEdgesAsked = 4;
// The first round makes components of about a leaf each. While those grow, one member in so many asks: most
// would find the same few, and a finishing search is cheapest once whole leaves can be skipped.
constexpr std::array kStrides{1, 64, 64, 8};

// The levels of the sites that every member may find, and that none may.
constexpr std::int32_t kAlways = 0;
constexpr std::int32_t kNever = INT32_MAX;

class JoinRounds {
 public:
  JoinRounds(const Call& call, const JoinSearch& search, const FindAnySites& find, DisjointSets& sets)
      : call_(call),
        search_(search),
        find_(find),
        sets_(sets),
        sites_(static_cast<std::int32_t>(search.members.size())),
        labels_(sites_),
        levels_(sites_),
        is_open_(search.members.begin(), search.members.end()) {
    for_all(call.device(), sites_,
            [&](std::int32_t site) { levels_[site] = is_open_[site] != 0 ? kAlways : kNever; });
  }

  void run() {
    for (std::size_t round = 0;; ++round) {
      const int stride = round < kStrides.size() ? kStrides[round] : 1;
      const Largest largest = label_sites();
      if (round == kStrides.size() && !largest.has_most) put_in_order(largest.label);
      const auto asking = collect<std::int32_t>(call_.device(), sites_, [&](std::int32_t site, auto& sites) {
        const bool waits = !is_ordered_ && labels_[site] == largest.label;
        if (is_open_[site] != 0 && !waits && (site + round) % stride == 0) sites.push_back(site);
      });
      if (asking.empty() && stride == 1) return;
      if (!asking.empty()) join_to_others(asking);
    }
  }

 private:
  // The component with the most members that are not finished.
  struct Largest {
    std::int32_t label;
    bool has_most;  // more than all others together
  };

  // A site that none may find takes its label from one near it, so that more nodes have a single label.
  Largest label_sites() {
    std::vector<std::int32_t> sizes(sites_);
    std::int32_t label = 0;
    for (std::int32_t site = 0; site < sites_; ++site) {
      if (levels_[site] != kNever) label = sets_.root(site);
      labels_[site] = label;
      sizes[label] += is_open_[site] != 0 ? 1 : 0;
    }
    const auto largest = std::ranges::max_element(sizes);
    return {static_cast<std::int32_t>(largest - sizes.begin()),
            *largest > std::reduce(sizes.begin(), sizes.end()) / 2};
  }

  // From now on a member finds only lower levels than its own, and so none may wait. The members of one
  // component come last, and need not search at all.
  void put_in_order(std::int32_t last) {
    is_ordered_ = true;
    for (std::int32_t site = 0; site < sites_; ++site) {
      if (labels_[site] == last) is_open_[site] = 0;
      if (is_open_[site] != 0) levels_[site] = sites_ - site;
    }
  }

  void join_to_others(std::span<const std::int32_t> asking) {
    const auto ask = [&](std::span<const std::int32_t> sites, std::span<std::int32_t> found) {
      const std::vector<double> limits(sites.size(), search_.limit);
      std::vector<std::int32_t> most_levels(sites.size(), kAlways);
      for (std::size_t i = 0; is_ordered_ && i < sites.size(); ++i) most_levels[i] = levels_[sites[i]] - 1;
      find_({.sites = sites,
             .k = kEdgesAsked,
             .limits = limits,
             .filter = {.labels = labels_.data(),
                        .levels = levels_.data(),
                        .other_labels_only = true,
                        .most_levels = most_levels.data()},
             .stage = {search_.stage, asked_}},
            found);
      asked_ += std::ssize(sites);
    };
    const Buffer<std::int32_t> found = answer_in_turns<std::int32_t>(call_, asking, kEdgesAsked, ask);
    for_all(call_.device(), std::ssize(asking), [&](Index i) {
      for (const std::int32_t other : found.span().subspan(i * kEdgesAsked, kEdgesAsked)) {
        if (other >= 0) sets_.join_by_index(asking[i], other);
      }
      if (found[(i + 1) * kEdgesAsked - 1] >= 0) return;
      is_open_[asking[i]] = 0;
      if (!is_ordered_) levels_[asking[i]] = kNever;
    });
  }

  const Call& call_;
  const JoinSearch& search_;
  const FindAnySites& find_;
  DisjointSets& sets_;
  std::int32_t sites_;
  Buffer<std::int32_t> labels_;
  Buffer<std::int32_t> levels_;
  std::vector<char> is_open_;  // a member that is not finished
  bool is_ordered_ = false;
  Index asked_ = 0;
};

}  // namespace

void join_in_rounds(const Call& call, const JoinSearch& search, const FindAnySites& find,
                    DisjointSets& sets) {
  JoinRounds(call, search, find, sets).run();
}

}  // namespace trivet::kernels
