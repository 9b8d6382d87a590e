// The k nearest admitted rows under given distances, by a SIMD scan of their matrix. Only the upper triangle
// counts, so a query reads down its column and then along its row.
#include <bit>
#include <cmath>

#include "plugins/lib/hierarchy/sites.hpp"
#include "plugins/lib/search/shortlist.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/lib/hierarchy/matrix_search.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h comes first.
#include <hwy/highway.h>

#include "plugins/lib/distance/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::hierarchy::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using kernels::HWY_NAMESPACE::Doubles;
using kernels::HWY_NAMESPACE::kLanes;
using kernels::HWY_NAMESPACE::Vector;

// Some queries of near numbers, which go down their columns together and share the cache lines.
template <class T>
class Band {
 public:
  Band(const T* cells, const trivet_value& given, const kernels::SiteSearch& search, const double* groups,
       Range queries)
      : cells_(cells),
        given_(given),
        search_(search),
        groups_(groups),
        first_(search.sites[queries.begin]),
        below_(search.sites[queries.end - 1] - first_ + kLanes, -kInfinity),
        queries_(below_.size()),
        first_query_(queries.begin),
        lists_(queries.size(), search.k) {
    for (Index q = queries.begin; q < queries.end; ++q) {
      const Index site = search.sites[q];
      if (vectors_.empty() || site >= vectors_.back() + kLanes) vectors_.push_back(site);
      queries_[site - first_] = q;
      below_[site - first_] = search.limits.empty() ? kInfinity : std::nextafter(search.limits[q], kInfinity);
      lists_.clear(q - first_query_);
    }
  }

  void down_the_columns() {
    constexpr Index kRowsAhead = 8;  // the hardware does not foresee the step to the next row
    const Index last = first_ + std::ssize(below_) - kLanes;
    for (Index row = 0; row < last; ++row) {
      const Index line = start(row);
      const Index ahead = start(std::min(row + kRowsAhead, last));
      const Vector group = hn::Set(Doubles(), groups_[row]);
      for (const Index site : vectors_) {
        __builtin_prefetch(cells_ + (ahead + (site + kLanes - 1) * step_));
        visit_hits(row, line, site, hn::LoadU(Doubles(), &below_[site - first_]), group,
                   [&](Index hit, double reduced) { offer(hit, row, reduced); });
      }
    }
  }

  void along_the_row(Index site) {
    const Index line = start(site);
    const Vector group = hn::Set(Doubles(), groups_[site]);
    for (Index other = site + 1; other < given_.rows; other += kLanes) {
      visit_hits(site, line, other, hn::Set(Doubles(), below_[site - first_]), group,
                 [&](Index hit, double reduced) { offer(site, hit, reduced); });
    }
  }

  void write(Index query, NeighborLists& lists) {
    found_.resize(lists.k);
    lists_.write(query - first_query_, found_.data());
    for (Index i = 0; i < lists.k; ++i) {
      lists.sites[query * lists.k + i] = found_[i].site();
      lists.reduced[query * lists.k + i] = found_[i].reduced();
    }
  }

 private:
  // The distance of a < b is cells_[start(a) + b * step_].
  [[nodiscard]] Index start(Index a) const {
    const bool condensed = given_.kind == TRIVET_CONDENSED;
    return (condensed ? Distances::position(given_.rows, a, a + 1) - (a + 1) : a) * given_.row_stride;
  }

  // Calls visit(column, reduced distance) for those of a vector of a row's cells that are in the triangle,
  // below their limits and not of the group.
  template <class Visit>
  HWY_INLINE void visit_hits(Index row, Index line, Index column, Vector below, Vector group,
                             const Visit& visit) const {
    const auto cell = [&](Index at) HWY_ATTR { return static_cast<double>(cells_[line + at * step_]); };
    Vector reduced;
    if (std::is_floating_point_v<T> && step_ == 1 && column > row && column + kLanes <= given_.rows) {
      if constexpr (std::is_floating_point_v<T>)
        reduced = kernels::HWY_NAMESPACE::load_as_double(Doubles(), cells_ + (line + column));
    } else {
      std::array<double, kLanes> lanes;
      for (Index at = column; at < column + kLanes; ++at)
        lanes[at - column] = at > row && at < given_.rows ? cell(at) : kInfinity;
      reduced = hn::LoadU(Doubles(), lanes.data());
    }
    if (const double* floors = search_.filter.floors; floors != nullptr && column + kLanes <= given_.rows)
      reduced =
          hn::Max(reduced, hn::Max(hn::LoadU(Doubles(), floors + column), hn::Set(Doubles(), floors[row])));
    const auto hits = hn::AndNot(hn::LoadU(Doubles(), groups_ + column) == group, reduced < below);
    if (hn::AllFalse(Doubles(), hits)) return;
    std::array<std::uint8_t, 8> bits{};
    hn::StoreMaskBits(Doubles(), hits, bits.data());
    for (unsigned left = bits[0]; left != 0; left &= left - 1)
      visit(column + std::countr_zero(left), cell(column + std::countr_zero(left)));
  }

  // Rows come in ascending order, so once a list is full, one must be lighter than its last.
  HWY_NOINLINE void offer(Index site, Index other, double reduced) {
    const auto row = static_cast<std::int32_t>(other);
    reduced = reduced > 0 ? reduced : 0;  // for -0, and what rounding has taken below it
    const Index q = queries_[site - first_];
    double& below = below_[site - first_];
    const double weight = search_.filter.weight(search_.sites[q], row, reduced);
    if (weight >= below || !search_.filter.admits(q, search_.sites[q], row)) return;
    lists_.offer(q - first_query_, kernels::Neighbor::at(weight, row, row));
    below = std::min(below, lists_.bound(q - first_query_));
  }

  const T* cells_;
  const trivet_value& given_;
  Index step_ = given_.kind == TRIVET_CONDENSED ? given_.row_stride : given_.column_stride;
  const kernels::SiteSearch& search_;
  const double* groups_;
  Index first_;  // the site of the first query
  // For each site from the first on: what its next neighbour must be below, if it is a query, and which.
  std::vector<double> below_;
  std::vector<Index> queries_;
  std::vector<Index> vectors_;  // the first sites of vectors that cover the queries
  Index first_query_;
  kernels::Shortlists lists_;
  std::vector<kernels::Neighbor> found_;
};

void search_band(const trivet_value& given, const kernels::SiteSearch& search, const double* groups,
                 Range queries, NeighborLists& lists) {
  with_cells(given.dtype, given.data, [&](const auto* cells) HWY_ATTR {
    Band band(cells, given, search, groups, queries);
    band.down_the_columns();
    for (Index q = queries.begin; q < queries.end; ++q) {
      band.along_the_row(search.sites[q]);
      band.write(q, lists);
    }
  });
}

}  // namespace
}  // namespace trivet::hierarchy::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trivet::hierarchy {

HWY_EXPORT(search_band);

void search_matrix(const Call& call, const kernels::PairDistances& pairs, const kernels::SiteSearch& search,
                   NeighborLists& lists) {
  constexpr Index kWidestVector = 8;
  std::vector<double> groups(pairs.size() + kWidestVector);
  for (std::int32_t site = 0; site < pairs.size(); ++site) groups[site] = search.filter.label_of(site);
  call.device().for_ranges(std::ssize(search.sites), kMatrixBand, [&](Range queries, int /*worker*/) {
    search.stage.report(call, queries.begin);
    HWY_DYNAMIC_DISPATCH(search_band)(pairs.distances()->raw(), search, groups.data(), queries, lists);
  });
}

}  // namespace trivet::hierarchy
#endif
