// What becomes of the pairs that a search meets, like the result handlers of Faiss. The scan, the tree and
// the tiles only walk: for a packet of queries they offer a collector every pair within a query's bound,
// once, and read the bounds again as they go. So each way to walk serves each collector. Those of a
// search within a radius are in range/collectors.hpp.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "plugins/lib/distance/recheck.hpp"
#include "plugins/lib/search/shortlist.hpp"

namespace trivet::kernels {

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

}  // namespace trivet::kernels
