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

// No wider rows are searched by their boxes.
inline constexpr Index kMostBoxedColumns = 8;

// The most that a searcher adds to the estimate of a search for the nearest, without those lists.
inline Index range_searcher_bytes(const SearchShape& shape) {
  // A site's weight, and in few columns its cells and its share of the nodes' boxes.
  return shape.rows * (16 + (shape.columns <= kMostBoxedColumns ? 12 * shape.columns : 0));
}

}  // namespace trivet::kernels
