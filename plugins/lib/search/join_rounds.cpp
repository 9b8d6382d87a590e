// A member that finds fewer than it asked for has now been joined to all that it reaches, and is finished. In
// a round in which all others ask, a component either merges or is finished, so there are about log n rounds.
#include "plugins/lib/search/join_rounds.hpp"

#include <algorithm>
#include <array>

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

class JoinRounds {
 public:
  JoinRounds(const Call& call, const JoinSearch& search, const FindAnySites& find, DisjointSets& sets)
      : call_(call),
        search_(search),
        find_(find),
        sets_(sets),
        sites_(std::ssize(search.members)),
        labels_(sites_),
        levels_(sites_),
        is_open_(search.members.begin(), search.members.end()) {
    for_all(call.device(), sites_,
            [&](std::int32_t site) { levels_[site] = search.members[site] != 0 ? 0 : 1; });
  }

  void run() {
    for (std::size_t round = 0;; ++round) {
      const int stride = round < kStrides.size() ? kStrides[round] : 1;
      const std::int32_t largest = label_sites();
      const auto asking = collect<std::int32_t>(call_.device(), sites_, [&](std::int32_t site, auto& sites) {
        if (is_open_[site] != 0 && labels_[site] != largest && (site + round) % stride == 0)
          sites.push_back(site);
      });
      if (asking.empty() && stride == 1) return;
      if (!asking.empty()) join_to_others(asking);
    }
  }

 private:
  // Returns the label of the most members. A site that is none takes its label from a member near it, so that
  // a node whose members share a label can be skipped.
  std::int32_t label_sites() {
    std::vector<std::int32_t> sizes(sites_);
    std::int32_t label = 0;
    for (std::int32_t site = 0; site < sites_; ++site) {
      if (levels_[site] == 0) ++sizes[label = sets_.root(site)];
      labels_[site] = label;
    }
    return static_cast<std::int32_t>(std::ranges::max_element(sizes) - sizes.begin());
  }

  void join_to_others(std::span<const std::int32_t> asking) {
    const auto ask = [&](std::span<const std::int32_t> sites, std::span<std::int32_t> found) {
      const std::vector<double> limits(sites.size(), search_.limit);
      const std::vector<std::int32_t> most_levels(sites.size(), 0);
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
        if (other < 0) is_open_[asking[i]] = 0;
      }
    });
  }

  const Call& call_;
  const JoinSearch& search_;
  const FindAnySites& find_;
  DisjointSets& sets_;
  Index sites_;
  Buffer<std::int32_t> labels_;
  Buffer<std::int32_t> levels_;  // 0 for a member
  std::vector<char> is_open_;    // a member that is not finished
  Index asked_ = 0;
};

}  // namespace

void join_in_rounds(const Call& call, const JoinSearch& search, const FindAnySites& find,
                    DisjointSets& sets) {
  JoinRounds(call, search, find, sets).run();
}

}  // namespace trivet::kernels
