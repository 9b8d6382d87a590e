// Keeps the ranks' copies of a union-find alike, while each joins some of its sets.
#pragma once

#include <array>
#include <vector>

#include "plugins/lib/base/disjoint_sets.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

// Calls join(task) for each task in [0, tasks) on some rank, in parallel, and then gives every rank the joins
// of all. Only the roots that were lost travel. The sets are of `items` items, and are joined by index.
template <class Join>
void join_on_all_ranks(const Call& call, DisjointSets& sets, Index items, Index tasks, const Join& join) {
  const Communicator ranks = call.communicator();
  std::vector<char> was_root(ranks.ranks() > 1 ? items : 0);
  for (std::int32_t item = 0; item < std::ssize(was_root); ++item) was_root[item] = sets.root(item) == item;
  call.device().for_each((tasks - ranks.rank() + ranks.ranks() - 1) / ranks.ranks(),
                         [&](Index turn, int /*worker*/) { join(turn * ranks.ranks() + ranks.rank()); });
  std::vector<std::array<std::int32_t, 2>> joins;
  for (std::int32_t item = 0; item < std::ssize(was_root); ++item) {
    if (was_root[item] != 0 && sets.root(item) != item) joins.push_back({item, sets.root(item)});
  }
  for (const auto [item, root] : ranks.all_gather(std::move(joins))) sets.join_by_index(item, root);
}

}  // namespace trivet::kernels
