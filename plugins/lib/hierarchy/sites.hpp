// The vertices of a hierarchy's complete graph, and the search for their nearest neighbours, which ranks
// divide.
//
// Equal points are one vertex, a site. Points are searched by the exact engine, and given distances by a scan
// of their matrix, so the methods above this one need not know which they have.
#pragma once

#include "plugins/lib/distance/pairs.hpp"
#include "plugins/lib/hierarchy/edges.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::hierarchy {

// k cells a query, nearest first, padded with -1 and infinity.
struct NeighborLists {
  NeighborLists(Index queries, Index k) : k(k), sites(queries * k), reduced(queries * k) {}

  static constexpr Index kCellBytes = sizeof(std::int32_t) + sizeof(double);

  void copy_list(Index to, const NeighborLists& source, Index from) {
    std::copy_n(&source.sites[from * k], k, &sites[to * k]);
    std::copy_n(&source.reduced[from * k], k, &reduced[to * k]);
  }

  Index k;
  RawVector<std::int32_t> sites;
  RawVector<double> reduced;
};

// How many queries go through a matrix of distances together.
inline constexpr Index kMatrixBand = 128;

// Answers as SearchIndex::nearest_sites does, from given distances.
void search_matrix(const Call& call, const kernels::PairDistances& pairs, const kernels::SiteSearch& search,
                   NeighborLists& lists);

// The places of the queries that go to one rank. Searches cost more in some regions than in others, so ranks
// take turns; the turns are long, since near queries share their work.
RawVector<std::int32_t> queries_of_rank(Index queries, int ranks, int rank);

// One of its rows stands for each site. Of given distances, every row is a site.
class Sites {
 public:
  // Each point's lowest row stands for it, unless `rows` lists one row for each point, in ascending order.
  Sites(const Call& call, const kernels::PairDistances& pairs, const kernels::SearchEngine& engine,
        std::span<const std::int32_t> rows = {});

  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] const std::optional<kernels::Points>& points() const { return pairs_.points(); }
  // 0 for given distances.
  [[nodiscard]] Index columns() const { return pairs_.columns(); }
  [[nodiscard]] std::span<const std::int32_t> rows() const { return rows_; }
  // Each row's site, if the lowest rows stand for the points.
  [[nodiscard]] std::span<const std::int32_t> row_sites() const {
    return index_ ? index_->row_sites() : rows_;
  }
  // Of all the rows, if the lowest stand for the points; null for given distances.
  [[nodiscard]] const kernels::SearchIndex* index() const { return index_.get(); }
  // Whether a search is quicker for knowing how far to look.
  [[nodiscard]] bool limits_prune() const { return index_ != nullptr; }
  [[nodiscard]] Edge edge(std::int32_t a, std::int32_t b, double reduced) const {
    return {reduced, std::min(rows_[a], rows_[b]), std::max(rows_[a], rows_[b])};
  }

  // This rank's sites, ascending, of those that the ranks divide.
  [[nodiscard]] RawVector<std::int32_t> own_share() const;
  // These two involve no other rank. The second finds any other sites that are no farther than `max_weight`.
  [[nodiscard]] NeighborLists nearest_here(const kernels::SiteSearch& search) const;
  [[nodiscard]] NeighborLists nearest_of(std::span<const std::int32_t> sites, Index k, double max_weight,
                                         const double* floors = nullptr) const;

  // The ranks divide these two searches, and each gets all the lists.
  [[nodiscard]] NeighborLists nearest(const kernels::SiteSearch& search) const;
  [[nodiscard]] NeighborLists nearest_of_all(Index k, double max_weight) const;
  // Takes the lists of this rank's share of the queries, and gives those of all.
  [[nodiscard]] NeighborLists gather(NeighborLists mine, Index queries) const;

 private:
  Call call_;
  kernels::PairDistances pairs_;
  std::unique_ptr<kernels::SearchIndex> index_;  // null for given distances
  std::vector<std::int32_t> own_rows_;
  std::span<const std::int32_t> rows_;
};

// Of reading the call's `points` or `distances`, making their Sites, and searching `searches` times a row for
// k neighbours; without the lists.
Estimate estimate_sites(const Call& call, const kernels::SearchEngine& engine, Index k, double searches,
                        kernels::UnitRows unit_rows = kernels::UnitRows::kOnRead);

}  // namespace trivet::hierarchy
