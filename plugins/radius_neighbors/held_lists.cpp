#include "plugins/radius_neighbors/held_lists.hpp"

#include <algorithm>

#include "plugins/lib/base/collect.hpp"

namespace trivet::radius_neighbors {
namespace {

using kernels::Neighbor;

// So that the memory beyond the outputs stays linear in the rows.
constexpr Index kMostHeldPerRow = 256;

// Up to here, counting a pair is quicker than holding it.
constexpr Index kMostCountedColumns = 4;

// Ends a search early.
struct TooMany {};

}  // namespace

HeldLists::HeldLists(const Call& call, Range queries, Index room)
    : queries_(queries), room_(room), arenas_(call.device().workers()), lists_(queries.size()) {}

// Half of the spare memory is for the pairs, held and made, and half for the workers' open lists.
std::unique_ptr<HeldLists> HeldLists::search(const Searches& searches, const PairForecast& forecast,
                                             std::span<Index> counts) {
  if (searches.queries.columns() <= kMostCountedColumns) return nullptr;
  const Call& call = searches.call;
  const Communicator ranks = call.communicator();
  const Index half = searches.spare_bytes / 2;
  const Index room =
      std::min(kMostHeldPerRow * std::max(searches.count(), call.input("points").rows) / ranks.ranks(),
               half / (Index{sizeof(Neighbor)} + ranks.ranks() * pair_bytes(call)));
  kernels::RadiusSearch search = searches.share("searching");
  search.cap = 1 + static_cast<Index>(static_cast<double>(half) / listing_bytes(call, INT64_MAX, 1));
  if (forecast.expected > static_cast<double>(room * ranks.ranks()) || forecast.most >= search.cap)
    return nullptr;

  const Phase phase(call, "search");
  auto held = std::make_unique<HeldLists>(call, search.range, room);
  int fits = 1;
  try {
    searches.index.rows_within(call, search, [&](Index query, List list, int worker) {
      if (std::ssize(list) == search.cap || !held->hold(query, list, worker)) throw TooMany();
    });
  } catch (const TooMany&) {
    fits = 0;
  }
  if (std::ranges::min(ranks.one_of_each(fits)) == 0) return nullptr;
  kernels::for_all(call.device(), search.range.size(),
                   [&](Index i) { counts[search.range.begin + i] = std::ssize(held->lists_[i]); });
  ranks.complete(counts);
  return held;
}

bool HeldLists::hold(Index query, List list, int worker) {
  constexpr Index kLeastBlock = 1 << 10;
  constexpr Index kMostBlock = 4 * kHugePageBytes / sizeof(Neighbor);
  Arena& arena = arenas_[worker];
  if (list.size() > arena.free.size()) {
    const Index size = std::max(std::ssize(list), std::clamp(arena.size, kLeastBlock, kMostBlock));
    if ((room_ -= size) < 0) return false;
    arena.free = arena.blocks.emplace_back(size).span();
    arena.size += size;
  }
  std::ranges::copy(list, arena.free.begin());
  lists_[query - queries_.begin] = arena.free.first(list.size());
  arena.free = arena.free.subspan(list.size());
  return true;
}

void HeldLists::replay(const Call& call, const kernels::NeighborVisitor& visit) const {
  constexpr Index kListsAhead = 8;
  constexpr Index kTasksPerWorker = 16;
  const Index grain = lists_.size() / (kTasksPerWorker * call.workers()) + 1;
  call.device().for_ranges(lists_.size(), grain, [&](Range range, int worker) {
    call.check_stop();
    for (Index i = range.begin; i < range.end; ++i) {
      // Lists lie in the order of the search. The processor follows a long one by itself.
      const auto* ahead =
          reinterpret_cast<const char*>(lists_[std::min(i + kListsAhead, range.end - 1)].data());
      for (const int byte : {0, 64, 128, 192}) __builtin_prefetch(ahead + (ahead != nullptr ? byte : 0));
      visit(queries_.begin + i, lists_[i], worker);
    }
  });
}

}  // namespace trivet::radius_neighbors
