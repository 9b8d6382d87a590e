// The neighbourhoods of points, each of whose questions is one search of their index.
#include "plugins/dbscan/neighborhoods.hpp"
#include "plugins/lib/base/collect.hpp"

namespace trivet::dbscan {
namespace {

class PointNeighborhoods final : public Neighborhoods {
 public:
  PointNeighborhoods(const Call& call, const kernels::Points& points, const kernels::SearchEngine& engine,
                     double radius)
      : call_(call),
        index_(engine.index(call, points, kernels::kManyQueries)),
        limit_(kernels::greatest_reduced_within(points.metric(), radius)) {}

  [[nodiscard]] Index sites() const override { return std::ssize(index_->site_rows()); }
  [[nodiscard]] std::span<const std::int32_t> row_sites() const override { return index_->row_sites(); }

  void weigh(SiteList queries, std::span<const double> weights, double cap,
             std::span<double> totals) const override {
    index_->weigh_sites(call_, {queries, limit_, weights, cap, {"finding cores", 0, std::ssize(queries)}},
                        totals);
  }

  void nearest_cores(SiteList queries, std::span<const char> is_core,
                     std::span<std::int32_t> cores) const override {
    kernels::Buffer<std::int32_t> levels(sites());
    kernels::for_all(call_.device(), sites(),
                     [&](std::int32_t site) { levels[site] = is_core[site] != 0 ? 0 : 1; });
    const std::vector<std::int32_t> most_levels(queries.size(), 0);
    const RawVector<double> limits(queries.size(), limit_);
    RawVector<double> reduced(queries.size());
    index_->nearest_sites(call_,
                          {.sites = queries,
                           .limits = limits,
                           .filter = {.levels = levels.data(), .most_levels = most_levels.data()},
                           .stage = {"finding borders", 0, std::ssize(queries)}},
                          cores, reduced);
  }

  void join(std::span<const char> is_core, kernels::DisjointSets& sets) const override {
    index_->join_sites(call_, {is_core, limit_, "joining cores"}, sets);
  }

 private:
  const Call& call_;
  std::unique_ptr<kernels::SearchIndex> index_;
  double limit_;
};

}  // namespace

std::unique_ptr<Neighborhoods> of_points(const Call& call, const kernels::Points& points,
                                         const kernels::SearchEngine& engine, double radius) {
  return std::make_unique<PointNeighborhoods>(call, points, engine, radius);
}

}  // namespace trivet::dbscan
