// The bounds that every collector keeps for its walk, and the collector of the k nearest. That one holds a
// shortlist for each query of the open group, and a query's bound is the distance of its k-th best so far.
#include "plugins/lib/search/collector.hpp"

#include <algorithm>

namespace trivet::kernels {

Collector::Collector(Index queries, std::span<const double> limits, Index wanted) : wanted_(wanted) {
  constexpr Index kWidestVector = 16;
  bounds_.assign(queries + kWidestVector, kInfinity);
  std::ranges::transform(limits, bounds_.begin(), [](double limit) { return limit + 0.0; });  // -0 becomes 0
}

void NearestCollector::open(Range queries) {
  if (!lists_) lists_.emplace(queries.size(), wanted());
  first_ = queries.begin;
  for (Index query = queries.begin; query < queries.end; ++query)
    lists_->clear(query - first_, bounds()[query]);
}

void NearestCollector::collect(std::span<const Pair> pairs) {
  for (const Pair& pair : pairs) offer(pair.query, Neighbor::at(pair.reduced, pair.row, pair.site));
}

void NearestCollector::close(Range queries) {
  for (Index query = queries.begin; query < queries.end; ++query)
    lists_->write(query - first_, of(query).data());
}

}  // namespace trivet::kernels
