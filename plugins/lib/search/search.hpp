// Exact neighbour search, as drivers see it: the k nearest rows, or those within a radius.
// There is a SearchEngine for each kind of device and of row. docs/internals/search.md has the methods.
//
// All spans are host memory. Neighbours are in order of their reduced distance (see metric.hpp), and then of
// their row, so every engine gives the same answer.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "plugins/lib/distance/metric.hpp"
#include "plugins/lib/distance/row_set.hpp"
#include "plugins/lib/search/site_filter.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

class DisjointSets;
struct Neighbor;

// Where a search stands in a longer job. With no name, the search only asks whether to stop.
struct Stage {
  const char* name = nullptr;
  Index before = 0;  // queries that earlier searches have answered
  Index total = 0;

  void report(const Call& call, Index answered) const {
    call.progress(name, static_cast<double>(before + answered), static_cast<double>(total));
  }
};

// Asks for the k nearest rows of each query.
struct RowSearch {
  const RowSet* queries = nullptr;  // null: the indexed rows themselves, each with its own row left out
  Range range;                      // the rows of those that are searched for
  Index k = 1;                      // at most the number of rows that a query can have as neighbours
  Stage stage;
  bool wants_distances = true;  // false: reduced distances will do
};

// Asks for the rows whose distance from a query is at most the radius, which is not negative.
struct RadiusSearch {
  const RowSet* queries = nullptr;  // these two as above
  Range range;
  double radius = 0;
  Index cap = INT64_MAX;  // a query that has more neighbours gets only this many, any of them
  Stage stage;
};

// Takes a query's row, its neighbours, and the worker. Workers call it at once, in any order.
using NeighborVisitor = std::function<void(Index, std::span<const Neighbor>, int)>;

// Asks for the k nearest sites that pass a filter, of some sites. A site is a distinct point: equal rows
// share one.
struct SiteSearch {
  std::span<const std::int32_t> sites;  // the queries, ascending
  Index k = 1;                          // there may be fewer sites
  // For each query, the greatest weight (see SiteFilter) that counts; empty: no limit.
  std::span<const double> limits;
  SiteFilter filter;
  Stage stage;
};

// Asks for the weight of all the sites within a reduced distance of some sites, their own included.
struct WeightSearch {
  std::span<const std::int32_t> sites;  // the queries, ascending
  double limit = 0;
  std::span<const double> weights;  // for each site
  double cap = kInfinity;           // a sum may stop once it is this much
  Stage stage;
};

// Asks for the connected components of the graph whose edges are the pairs of members within a reduced
// distance.
struct JoinSearch {
  std::span<const char> members;  // for each site, whether it is one
  double limit = 0;
  const char* stage = nullptr;
};

inline constexpr Index kMostIndexedRows = INT32_MAX - 1024;  // leaves room for padding

// Rows arranged for searching. One that was made for kManyQueries may outlive the call that made it, and
// serve several calls at once.
class SearchIndex {
 public:
  virtual ~SearchIndex() = default;

  // Every rank calls these three, since the ranks may divide the work anew: with the same search but for a
  // range of its own, which may be empty.
  //
  // Writes k cells a query.
  virtual void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                            std::span<double> distances) const = 0;
  // Hands over each query's neighbours, and keeps none of them. They hold distances in place of reduced ones,
  // and are in order of those and then of their rows.
  virtual void rows_within(const Call& call, const RadiusSearch& search,
                           const NeighborVisitor& visit) const = 0;
  // Writes each query's number of neighbours.
  virtual void count_within(const Call& call, const RadiusSearch& search, std::span<Index> counts) const = 0;

  // Sites are numbered so that near numbers are near in space, in the same way for any number of threads.
  // All that follows needs an index that was made for kManyQueries.
  [[nodiscard]] virtual std::span<const std::int32_t> site_rows() const = 0;  // each site's lowest row
  [[nodiscard]] virtual std::span<const std::int32_t> row_sites() const = 0;  // each row's site

  // Writes k cells a query, lightest first, padded with -1 and infinity. A site's lowest row breaks ties.
  virtual void nearest_sites(const Call& call, const SiteSearch& search, std::span<std::int32_t> sites,
                             std::span<double> reduced) const = 0;
  // Writes a float64 sum for each query, taken in any order.
  virtual void weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const = 0;
  // Joins each component by index in `sets`, where the sites start apart. Every rank calls it with the same
  // search, and gets all of them.
  virtual void join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const = 0;
};

inline constexpr Index kManyQueries = INT64_MAX;

struct SearchShape {
  Index rows = 0;
  Index columns = 0;  // as in Points: 3 for haversine
  Index queries = 0;
  Index k = 1;
  Norm norm = Norm::kL2;
  bool needs_sites = false;  // so the index will be made for kManyQueries
};

struct SearchEngine {
  // `queries` is how many to expect on each rank: a few do not repay building anything. Every rank calls it
  // with the same arguments, since they may divide the work; each gets the whole index. That borrows the
  // cells that `rows` borrow. Throws BadInput beyond kMostIndexedRows.
  std::unique_ptr<SearchIndex> (*index)(const Call& call, const RowSet& rows, Index queries);
  // Of making the index and answering the queries, without the memory for the rows and the results.
  Estimate (*estimate)(const Call& call, const SearchShape& shape);
};

// The engine for Points on every device that works in host memory.
const SearchEngine& cpu_search();

}  // namespace trivet::kernels
