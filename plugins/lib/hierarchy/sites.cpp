#include "plugins/lib/hierarchy/sites.hpp"

#include <numeric>

namespace trivet::hierarchy {

RawVector<std::int32_t> queries_of_rank(Index queries, int ranks, int rank) {
  constexpr Index kTurnsOfARank = 128;
  const Index turn = queries / (ranks * kTurnsOfARank) + 1;
  RawVector<std::int32_t> places;
  places.reserve(turn * kTurnsOfARank);
  for (Index begin = rank * turn; begin < queries; begin += ranks * turn) {
    const Index count = std::min(turn, queries - begin);
    places.resize(places.size() + count);
    std::iota(places.end() - count, places.end(), static_cast<std::int32_t>(begin));
  }
  return places;
}

Sites::Sites(const Call& call, const kernels::PairDistances& pairs, const kernels::SearchEngine& engine,
             std::span<const std::int32_t> rows)
    : call_(call), pairs_(pairs) {
  const std::optional<kernels::Points>& points = pairs.points();
  if (!points) {
    own_rows_.resize(pairs.size());
    std::iota(own_rows_.begin(), own_rows_.end(), 0);
    rows_ = own_rows_;
  } else if (rows.empty()) {
    index_ = engine.index(call, *points, kernels::kManyQueries);
    rows_ = index_->site_rows();
  } else {
    // The engine breaks ties by row, so it must see no other rows than these.
    index_ = engine.index(call, points->select({rows.begin(), rows.end()}), kernels::kManyQueries);
    for (const std::int32_t place : index_->site_rows()) own_rows_.push_back(rows[place]);
    rows_ = own_rows_;
  }
}

RawVector<std::int32_t> Sites::own_share() const {
  return queries_of_rank(size(), call_.communicator().ranks(), call_.communicator().rank());
}

NeighborLists Sites::nearest_here(const kernels::SiteSearch& search) const {
  NeighborLists lists(std::ssize(search.sites), search.k);
  if (search.sites.empty()) return lists;
  const Phase phase(call_, "search");
  if (index_) {
    index_->nearest_sites(call_, search, lists.sites, lists.reduced);
  } else {
    search_matrix(call_, pairs_, search, lists);
  }
  return lists;
}

NeighborLists Sites::nearest_of(std::span<const std::int32_t> sites, Index k, double max_weight,
                                const double* floors) const {
  const std::vector<double> limits(max_weight < kInfinity ? sites.size() : 0, max_weight);
  return nearest_here({.sites = sites,
                       .k = k,
                       .limits = limits,
                       .filter = {.other_labels_only = true, .floors = floors},
                       .stage = {.name = "searching", .total = std::ssize(sites)}});
}

NeighborLists Sites::gather(NeighborLists mine, Index queries) const {
  const Communicator communicator = call_.communicator();
  const int ranks = communicator.ranks();
  if (ranks == 1) return mine;
  const Phase phase(call_, "search");
  NeighborLists all(queries, mine.k);
  for (int rank = 0; rank < ranks; ++rank) {
    const RawVector<std::int32_t> places = queries_of_rank(queries, ranks, rank);
    if (places.empty()) break;
    NeighborLists part(rank == communicator.rank() ? 0 : std::ssize(places), all.k);
    if (rank == communicator.rank()) std::swap(part, mine);
    communicator.broadcast(std::span(part.sites), rank);
    communicator.broadcast(std::span(part.reduced), rank);
    for_all(call_.device(), std::ssize(places), [&](std::int32_t i) { all.copy_list(places[i], part, i); });
  }
  return all;
}

NeighborLists Sites::nearest(const kernels::SiteSearch& search) const {
  const Communicator communicator = call_.communicator();
  if (communicator.ranks() == 1) return nearest_here(search);
  const Index queries = std::ssize(search.sites);
  // This rank's queries become a search of their own.
  const RawVector<std::int32_t> places = queries_of_rank(queries, communicator.ranks(), communicator.rank());
  const auto pick = [&]<class T>(const T* all, std::vector<T>& some) -> const T* {
    if (all == nullptr) return nullptr;
    for (const std::int32_t place : places) some.push_back(all[place]);
    return some.data();
  };
  std::vector<std::int32_t> sites, most_levels, excluded_begin, excluded_end;
  std::vector<double> limits;
  kernels::SiteSearch mine = search;
  mine.sites = {pick(search.sites.data(), sites), places.size()};
  if (!search.limits.empty()) mine.limits = {pick(search.limits.data(), limits), places.size()};
  mine.filter.most_levels = pick(search.filter.most_levels, most_levels);
  mine.filter.excluded_begin = pick(search.filter.excluded_begin, excluded_begin);
  mine.filter.excluded_end = pick(search.filter.excluded_end, excluded_end);
  return gather(nearest_here(mine), queries);
}

NeighborLists Sites::nearest_of_all(Index k, double max_weight) const {
  return gather(nearest_of(own_share(), k, max_weight), size());
}

Estimate estimate_sites(const Call& call, const kernels::SearchEngine& engine, Index k, double searches,
                        kernels::UnitRows unit_rows) {
  const kernels::PairShape shape(call);
  const double queries = searches * static_cast<double>(shape.rows);
  if (shape.columns == 0) {
    constexpr double kCellSeconds = 1.5e-9;
    constexpr Index kShortlistCellBytes = 24;
    return {
        .seconds = queries * static_cast<double>(shape.rows) * kCellSeconds / call.workers(),
        .bytes = call.workers() * (std::min(shape.rows, kMatrixBand) + 4) * (k + 2) * kShortlistCellBytes};
  }
  const kernels::Metric metric = kernels::metric_named(call.text("metric"));
  Estimate total =
      engine.estimate(call, {.rows = shape.rows,
                             .columns = metric == kernels::Metric::kHaversine ? 3 : shape.columns,
                             .queries = static_cast<Index>(queries),
                             .k = k,
                             .norm = kernels::norm_of(metric),
                             .needs_sites = true});
  total.bytes += kernels::Points::bytes(call.array("points"), metric, unit_rows);
  return total;
}

}  // namespace trivet::hierarchy
