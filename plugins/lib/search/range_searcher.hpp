// Fixed-radius search among dense rows, as a device does it: by the norm of a difference, whatever the
// metric. PointIndex makes the drivers' searches of it. The host's searchers are in range/.
#pragma once

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

// Asks for the rows within a reduced distance of each query.
struct RangeSearch {
  const Points* queries = nullptr;  // as wide as the points; null: those, and each finds its own row too
  Range range;
  double limit = 0;
  Index cap = 0;  // as in RadiusSearch, and at least 1
  Stage stage;
};

// A NeighborVisitor that gets reduced distances in no order, and may change them.
using FoundVisitor = std::function<void(Index, std::span<Neighbor>, int)>;

class RangeSearcher {
 public:
  virtual ~RangeSearcher() = default;

  virtual void list_rows(const Call& call, const RangeSearch& search, const FoundVisitor& visit) const = 0;
  virtual void count_rows(const Call& call, const RangeSearch& search, std::span<Index> counts) const = 0;
  // These two are those of SearchIndex.
  virtual void weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const = 0;
  virtual void join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const = 0;
};

// A guess at the rows within a radius, as the k by which such a search is priced.
inline constexpr Index kUsualNeighbors = 8;

// A worker lists the rows of at most this many queries at a time.
inline constexpr Index kMostOpenLists = 256;

// What a searcher adds for each row to the memory of a search for the nearest: its site's weight, and its
// share of the nodes'.
inline constexpr Index kRangeSearcherBytes = 12;

}  // namespace trivet::kernels
