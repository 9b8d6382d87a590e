// One search gives both the core distances and Boruvka's first lists, unless those would be too long to keep.
#include "plugins/lib/hierarchy/reachability.hpp"

#include "plugins/lib/hierarchy/boruvka.hpp"

namespace trivet::hierarchy {
namespace {

// Longer lists would take more memory than all else. A second search then finds short ones.
constexpr Index kLongestList = 32;

// A list goes one site beyond the core distance, which shows that it holds all the edges that tie there.
Index list_length(Index columns, Index min_samples) {
  return std::max(first_neighbors(columns), min_samples <= kLongestList ? min_samples : 0);
}

// How many sites search at once for core distances alone. Their lists take no more than the short ones will,
// unless too few would then share the work.
Index batch_size(const Call& call, Index sites, Index columns, Index min_samples) {
  constexpr Index kWorkerCells = 1 << 19;
  return std::min(
      sites, std::max(sites * first_neighbors(columns), kWorkerCells * call.workers()) / min_samples + 1);
}

// Finds the core distances of this rank's sites from their nearest sites, which may hold several rows each.
class CoreDistances {
 public:
  CoreDistances(const Call& call, const Sites& sites, std::span<const std::int32_t> own, Index min_samples)
      : device_(call.device()),
        sites_(sites),
        own_(own),
        min_samples_(min_samples),
        found_(std::ssize(own), 1) {
    if (std::ssize(sites.row_sites()) == sites.size()) return;
    sizes_.resize(sites.size());
    for (const std::int32_t site : sites.row_sites()) ++sizes_[site];
  }

  // The lists are those of the own sites from `first` on.
  void read(Index first, const NeighborLists& lists) {
    for_all(device_, std::ssize(lists.sites) / lists.k, [&](std::int32_t list) {
      found_.sites[first + list] = own_[first + list];
      found_.reduced[first + list] = core_of(own_[first + list], lists, list * lists.k);
    });
  }

  // Of all sites. Every rank calls it, once.
  RawVector<double> gather() { return sites_.gather(std::move(found_), sites_.size()).reduced; }

 private:
  [[nodiscard]] double core_of(std::int32_t site, const NeighborLists& lists, Index cell) const {
    if (sizes_.empty()) return min_samples_ == 1 ? 0 : lists.reduced[cell + min_samples_ - 2];
    double core = 0;
    for (Index rows = sizes_[site]; rows < min_samples_; rows += sizes_[lists.sites[cell++]])
      core = lists.reduced[cell];
    return core;
  }

  Device device_;
  const Sites& sites_;
  std::span<const std::int32_t> own_;
  Index min_samples_;
  std::vector<std::int32_t> sizes_;  // each site's number of rows; empty if all are 1
  NeighborLists found_;
};

struct FirstSearch {
  RawVector<double> core;  // of each site
  NeighborLists lists;     // as in ListedGraph
};

FirstSearch search_first(const Call& call, const Sites& sites, Index min_samples) {
  const RawVector<std::int32_t> own = sites.own_share();
  const Index count = std::ssize(own);
  const Index k = list_length(sites.columns(), min_samples);
  CoreDistances cores(call, sites, own, min_samples);
  if (min_samples <= k) {
    NeighborLists lists = sites.nearest_of(own, k, kInfinity);
    cores.read(0, lists);
    return {cores.gather(), std::move(lists)};
  }
  const Index batch = batch_size(call, sites.size(), sites.columns(), min_samples);
  for (Index first = 0; first < count; first += batch) {
    cores.read(first,
               sites.nearest_here({.sites = std::span(own).subspan(first, std::min(batch, count - first)),
                                   .k = std::min(min_samples - 1, sites.size()),
                                   .filter = {.other_labels_only = true},
                                   .stage = {.name = "core distances", .before = first, .total = count}}));
  }
  RawVector<double> core = cores.gather();
  NeighborLists lists = sites.nearest_of(own, k, kInfinity, core.data());
  return {std::move(core), std::move(lists)};
}

}  // namespace

ReachabilityTree reachability_tree(const Call& call, const Sites& sites, Index min_samples) {
  FirstSearch first = search_first(call, sites, min_samples);
  ReachabilityTree tree;
  tree.edges = spanning_forest(call, sites, {.lists = std::move(first.lists), .floors = first.core.data()});
  const std::span<const std::int32_t> row_sites = sites.row_sites();
  tree.core.resize(row_sites.size());
  for_all(call.device(), std::ssize(row_sites),
          [&](std::int32_t row) { tree.core[row] = first.core[row_sites[row]]; });
  return tree;
}

Estimate estimate_reachability_tree(const Call& call, const kernels::SearchEngine& engine,
                                    Index min_samples) {
  constexpr Index kCoreBytes = 16;  // its site's core distance and size, and that site's number
  const kernels::PairShape shape(call);
  const Index k = list_length(shape.columns, min_samples);
  const bool searches_twice = min_samples > k;
  Estimate total =
      estimate_sites(call, engine, std::max(k, min_samples), kForestSearches + (searches_twice ? 1 : 0));
  const Index batch = searches_twice ? batch_size(call, shape.rows, shape.columns, min_samples) : 0;
  total.seconds += static_cast<double>(shape.rows) * forest_row_seconds(call);
  total.bytes += shape.rows * (kForestRowBytes + kCoreBytes) +
                 std::max(shape.rows * k, batch * min_samples) * NeighborLists::kCellBytes;
  return total;
}

}  // namespace trivet::hierarchy
