#include "plugins/lib/search/collector.hpp"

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

void RadiusCollector::collect(std::span<const Pair> pairs) {
  for (const Pair& pair : pairs) {
    if (pair.reduced > bounds()[pair.query]) continue;
    for (std::int32_t row = pair.row; row >= 0; row = copies_.next(row))
      found_[pair.query].push_back(Neighbor::at(pair.reduced, row, pair.site));
  }
}

void CountCollector::collect(std::span<const Pair> pairs) {
  for (const Pair& pair : pairs) {
    Index& count = counts_[pair.query];
    if (pair.reduced <= bounds()[pair.query]) count += copies_.size(pair.site);
    if (count >= wanted()) tighten(pair.query, 0);
  }
}

}  // namespace trivet::kernels
