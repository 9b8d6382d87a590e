// Exact nearest-neighbour search, as drivers see it. Each kind of device supplies a SearchEngine.
//
// All spans are host memory, and reduced distances are those of metric.hpp.
#pragma once

#include <cstdint>
#include <memory>
#include <span>

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/site_filter.hpp"

namespace trivet::kernels {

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
  const Points* queries = nullptr;  // null: the indexed points themselves, each with its own row left out
  Range range;                      // the rows of those that are searched for
  Index k = 1;                      // at most the number of rows that a query can have as neighbours
  Stage stage;
  bool wants_distances = true;  // false: reduced distances will do
};

// Asks for the k nearest admitted sites of some sites. A site is a distinct point: equal rows share one.
struct SiteSearch {
  std::span<const std::int32_t> sites;  // the queries, ascending
  Index k = 1;                          // at most kMostSiteNeighbors; there may be fewer sites
  std::span<const double>
      limits;  // for each query, the greatest reduced distance that counts; empty: no limit
  Partners partners;
  Stage stage;
};

inline constexpr Index kMostSiteNeighbors = 32;
inline constexpr Index kMostIndexedRows = INT32_MAX - 1024;  // leaves room for padding

// Points arranged for searching. One that was made for kManyQueries may outlive the call that made it, and
// serve several calls at once.
class SearchIndex {
 public:
  virtual ~SearchIndex() = default;

  // Writes k cells a query, in order of (reduced distance, row). Every rank calls it, since they may divide
  // the work anew: with the same queries and k, and with a range of its own, which may be empty.
  virtual void nearest_rows(const Call& call, const RowSearch& search, std::span<Index> rows,
                            std::span<double> distances) const = 0;

  // Sites are numbered so that near numbers are near in space, in the same way for any number of threads.
  // These two and nearest_sites() need an index that was made for kManyQueries.
  [[nodiscard]] virtual std::span<const std::int32_t> site_rows() const = 0;  // each site's lowest row
  [[nodiscard]] virtual std::span<const std::int32_t> row_sites() const = 0;  // each row's site

  // Writes k cells a query, in order of (reduced distance, the site's lowest row), padded with -1 and
  // infinity.
  virtual void nearest_sites(const Call& call, const SiteSearch& search, std::span<std::int32_t> sites,
                             std::span<double> reduced) const = 0;
};

inline constexpr Index kManyQueries = INT64_MAX;

struct SearchShape {
  Index rows = 0;
  Index columns = 0;  // as in Points: 3 for haversine
  Index queries = 0;
  Index k = 1;
  Norm norm = Norm::kL2;
};

struct SearchEngine {
  // `queries` is how many to expect on each rank: a few do not repay building anything. Every rank calls it
  // with the same arguments, since they may divide the work; each gets the whole index. That keeps a copy of
  // `points`, whose rows it borrows. Throws BadInput beyond kMostIndexedRows.
  std::unique_ptr<SearchIndex> (*index)(const Call& call, const Points& points, Index queries);
  // Of making the index and answering the queries, without the memory for their results.
  Estimate (*estimate)(const Call& call, const SearchShape& shape);
};

// The engine of every device that works in host memory.
const SearchEngine& cpu_search();

}  // namespace trivet::kernels
