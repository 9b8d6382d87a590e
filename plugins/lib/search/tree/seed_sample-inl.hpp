// An upper bound on the distance to the k-th nearest site, from a run of nearby sites, for a query in each
// SIMD lane and with no branch. The run is dealt into parts, and each part into groups of four. If each part
// has k / parts groups with a site within some total, then k sites are within it. Include it after
// hwy/highway.h.
#if defined(TRIVET_SEED_SAMPLE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRIVET_SEED_SAMPLE_INL
#undef TRIVET_SEED_SAMPLE_INL
#else
#define TRIVET_SEED_SAMPLE_INL
#endif

#include <hwy/highway.h>

#include <array>
#include <utility>

#include "plugins/lib/distance/vectors-inl.hpp"
#include "plugins/lib/search/tree/point_tree.hpp"

HWY_BEFORE_NAMESPACE();
namespace trivet::kernels::HWY_NAMESPACE {

class SeedSample {
 public:
  explicit SeedSample(Index k)
      : parts_((k - 1) / kMostOfPart + 1),
        of_part_((k - 1) / parts_ + 1),
        groups_(parts_ * (3 * of_part_ / 2 + 3)) {}

  [[nodiscard]] Index sites() const { return kGroup * groups_; }

  // The run begins at site `begin`, and query_cells(c) is column c of the queries.
  template <Norm kNorm, class QueryCells>
  HWY_INLINE Vector total_around(const PointTreeView& tree, Index begin, Index columns,
                                 const QueryCells& query_cells) const {
    Vector greatest = hn::Zero(Doubles());
    for (Index part = 0; part < parts_; ++part) {
      std::array<Vector, kMostOfPart> least;  // of the groups' least totals, in order
      for (Index i = 0; i < of_part_; ++i) least[i] = hn::Set(Doubles(), kInfinity);
      for (Index group = part; group < groups_; group += parts_) {
        std::array<Vector, kGroup> totals;
        totals.fill(hn::Zero(Doubles()));
        for (Index c = 0; c < columns; ++c) {
          const double* cells = tree.column(c) + begin + group;
#pragma GCC unroll 4
          for (Index i = 0; i < kGroup; ++i)
            totals[i] =
                accumulate_lanes<kNorm>(totals[i], query_cells(c) - hn::Set(Doubles(), cells[i * groups_]));
        }
        Vector total = hn::Min(hn::Min(totals[0], totals[1]), hn::Min(totals[2], totals[3]));
        for (Index i = 0; i < of_part_; ++i)
          total = hn::Max(total, std::exchange(least[i], hn::Min(least[i], total)));
      }
      greatest = hn::Max(greatest, least[of_part_ - 1]);
    }
    return greatest;
  }

 private:
  static constexpr Index kGroup = 4;
  // Sorting a part's groups takes steps by the square of this.
  static constexpr Index kMostOfPart = 26;

  Index parts_;
  Index of_part_;  // how many of the k each part must give
  Index groups_;   // with more, the bound gains less than it costs
};

}  // namespace trivet::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
