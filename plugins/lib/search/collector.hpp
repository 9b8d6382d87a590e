// What becomes of the pairs that a search meets, like the result handlers of Faiss. The scan, the tree and
// the tiles only walk: for a packet of queries they offer a collector every pair within a query's bound,
// once, and read the bounds again as they go. So each way to walk serves each collector.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <vector>

#include "plugins/lib/distance/recheck.hpp"
#include "plugins/lib/search/shortlist.hpp"

namespace trivet::kernels {

// An index offers only the lowest row of each site. Both are empty where each row is offered by itself.
struct RowCopies {
  std::span<const std::int32_t> next_rows;   // for each row, the next higher one that equals it, or -1
  std::span<const std::int32_t> site_sizes;  // for each site, its number of rows

  [[nodiscard]] std::int32_t next(std::int32_t row) const { return next_rows.empty() ? -1 : next_rows[row]; }
  [[nodiscard]] std::int32_t size(std::int32_t site) const {
    return site_sizes.empty() ? 1 : site_sizes[site];
  }
};

// Queries are numbered by their place in the packet.
class Collector {
 public:
  virtual ~Collector() = default;

  // The greatest reduced distance that a query still wants. It never grows, and is not negative. A whole SIMD
  // vector may be read from any query on.
  [[nodiscard]] const double* bounds() const { return bounds_.data(); }
  // About how many pairs bring a bound down, so that a walk can offer that many good ones first.
  [[nodiscard]] Index wanted() const { return wanted_; }

  // A walk takes the packet's queries in groups, of which the first is the largest. It offers a group's pairs
  // between open() and close(), and some may lie beyond their bounds.
  virtual void open(Range /*queries*/) {}
  virtual void collect(std::span<const Pair> pairs) = 0;
  virtual void close(Range /*queries*/) {}

 protected:
  // The queries' first bounds are `limits`, or infinite if that is empty.
  Collector(Index queries, std::span<const double> limits, Index wanted);
  void tighten(Index query, double bound) { bounds_[query] = bound; }

 private:
  std::vector<double> bounds_;
  Index wanted_;
};

// Keeps the k nearest within each query's limit, best first and with empty places last.
class NearestCollector final : public Collector {
 public:
  NearestCollector(Index queries, Index k, std::span<const double> limits = {})
      : Collector(queries, limits, k), nearest_(queries * k) {}

  // A walk with a quicker way to rank the nearest may write them here in order, and offer nothing.
  [[nodiscard]] std::span<Neighbor> nearest() { return nearest_.span(); }
  [[nodiscard]] std::span<Neighbor> of(Index query) { return nearest().subspan(query * wanted(), wanted()); }

  void open(Range queries) override;
  void collect(std::span<const Pair> pairs) override;
  void close(Range queries) override;
  // collect() of one pair, for a walk that has them one by one.
  void offer(Index query, Neighbor neighbor) {
    const Index list = query - first_;
    lists_->offer(list, neighbor);
    tighten(query, lists_->bound(list));
  }

 private:
  Buffer<Neighbor> nearest_;
  std::optional<Shortlists> lists_;  // of the open group
  Index first_ = 0;
};

// Keeps every row within each query's limit, in no order.
class RadiusCollector final : public Collector {
 public:
  RadiusCollector(std::span<const double> limits, RowCopies copies)
      : Collector(std::ssize(limits), limits, INT32_MAX), copies_(copies), found_(limits.size()) {}

  [[nodiscard]] std::span<Neighbor> of(Index query) { return found_[query]; }
  void collect(std::span<const Pair> pairs) override;

 private:
  RowCopies copies_;
  std::vector<std::vector<Neighbor>> found_;
};

// Counts the rows within each query's limit. Once a query has `cap` of them, it looks no further.
class CountCollector final : public Collector {
 public:
  CountCollector(std::span<const double> limits, RowCopies copies, Index cap)
      : Collector(std::ssize(limits), limits, cap), copies_(copies), counts_(limits.size()) {}

  [[nodiscard]] Index of(Index query) const { return std::min(counts_[query], wanted()); }
  void collect(std::span<const Pair> pairs) override;

 private:
  RowCopies copies_;
  std::vector<Index> counts_;
};

}  // namespace trivet::kernels
