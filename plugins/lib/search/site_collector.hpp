// A collector that asks only which sites lie within the bounds, and not how far. The walk through the tiles
// then measures only the pairs whose scores leave that in doubt.
#pragma once

#include "plugins/lib/search/collector.hpp"

namespace trivet::kernels {

class SiteCollector : public Collector {
 public:
  // These sites lie within the query's bound. Returns false once it wants no more.
  virtual bool take(Index query, std::span<const std::int32_t> sites) = 0;

  void collect(std::span<const Pair> pairs) final {
    for (const Pair& pair : pairs) {
      if (pair.reduced <= bounds()[pair.query]) take(pair.query, {&pair.site, 1});
    }
  }

 protected:
  using Collector::Collector;
};

}  // namespace trivet::kernels
