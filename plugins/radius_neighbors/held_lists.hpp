// Each query's neighbours, kept from one search until the outputs can be made. The other way to learn their
// size is to search twice, first to count; that takes no memory, and up to twice the time.
#pragma once

#include <atomic>
#include <vector>

#include "plugins/lib/search/shortlist.hpp"
#include "plugins/radius_neighbors/searches.hpp"

namespace trivet::radius_neighbors {

class HeldLists {
 public:
  // Every rank calls it. It writes all counts and holds this rank's lists, or else returns null on every
  // rank: if counting is quicker, if there are too many pairs, or if those held and the outputs might not fit
  // together.
  static std::unique_ptr<HeldLists> search(const Searches& searches, const PairForecast& forecast,
                                           std::span<Index> counts);

  HeldLists(const Call& call, Range queries, Index room);

  // Hands over each list again.
  void replay(const Call& call, const kernels::NeighborVisitor& visit) const;

 private:
  using List = std::span<const kernels::Neighbor>;

  struct alignas(64) Arena {
    std::vector<kernels::Buffer<kernels::Neighbor>> blocks;
    std::span<kernels::Neighbor> free;  // of the last
    Index size = 0;                     // of all
  };

  // False if there is no room.
  bool hold(Index query, List list, int worker);

  Range queries_;
  std::atomic<Index> room_;
  std::vector<Arena> arenas_;  // one for each worker
  kernels::Buffer<List> lists_;
};

}  // namespace trivet::radius_neighbors
