// What DBSCAN asks about the rows within its radius, of points or of given distances. None keeps a list of
// them.
#pragma once

#include <memory>
#include <span>

#include "plugins/lib/base/buffer.hpp"
#include "plugins/lib/base/disjoint_sets.hpp"
#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::dbscan {

using SiteList = std::span<const std::int32_t>;  // ascending

// A site is a distinct point, or a row of the given distances.
class Neighborhoods {
 public:
  virtual ~Neighborhoods() = default;

  [[nodiscard]] virtual Index sites() const = 0;
  [[nodiscard]] virtual std::span<const std::int32_t> row_sites() const = 0;

  // These two answer for some sites, which may differ between ranks.
  //
  // The float64 sum of the weights within the radius, in any order. It may stop once it is `cap` or more.
  virtual void weigh(SiteList queries, std::span<const double> weights, double cap,
                     std::span<double> totals) const = 0;
  // The nearest core within the radius, the lowest row on a tie; or -1.
  virtual void nearest_cores(SiteList queries, std::span<const char> is_core,
                             std::span<std::int32_t> cores) const = 0;

  // Joins every two cores within the radius. All ranks call it, and each gets all the joins.
  virtual void join(std::span<const char> is_core, kernels::DisjointSets& sets) const = 0;
};

// Every rank calls them.
std::unique_ptr<Neighborhoods> of_points(const Call& call, const kernels::Points& points,
                                         const kernels::SearchEngine& engine, double radius);
std::unique_ptr<Neighborhoods> of_distances(const Call& call, const Distances& distances, double radius);

}  // namespace trivet::dbscan
