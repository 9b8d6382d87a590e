#include "plugins/single_linkage/matrix_search.hpp"

#include <array>
#include <cmath>

namespace trivet::single_linkage {
namespace {

// Only the upper triangle counts, so a query reads down its column and then along its row. This many queries
// go down their columns together, and share the cache lines.
constexpr Index kBand = 64;

// Where the upper triangle's rows lie: the distance of a < b is cells[start(a) + b * step].
struct Triangle {
  explicit Triangle(const Distances& distances)
      : raw(distances.raw()), step(distances.condensed() ? raw.row_stride : raw.column_stride) {}
  [[nodiscard]] Index start(Index a) const {
    const Index first = raw.kind == TRIVET_CONDENSED ? Distances::position(raw.rows, a, a + 1) - (a + 1) : a;
    return first * raw.row_stride;
  }

  const trivet_value& raw;
  Index step;
};

// Puts a row in its place in a list. Rows come in ascending order, so it goes behind those at the same gap.
// Returns the gap that the next one must be below.
double insert(NeighborLists& lists, Index query, std::int32_t row, double gap) {
  std::int32_t* rows = &lists.sites[query * lists.k];
  double* gaps = &lists.gaps[query * lists.k];
  Index place = lists.k - 1;
  for (; place > 0 && gaps[place - 1] > gap; --place) {
    rows[place] = rows[place - 1];
    gaps[place] = gaps[place - 1];
  }
  rows[place] = row;
  gaps[place] = gap + 0.0;  // -0 becomes 0
  return gaps[lists.k - 1];
}

template <class T>
void search_band(const T* cells, const Triangle& triangle, const kernels::SiteSearch& search, Range band,
                 NeighborLists& lists) {
  std::array<double, kBand> below{};
  for (Index q = band.begin; q < band.end; ++q) {
    below[q - band.begin] = search.limits.empty() ? kInfinity : std::nextafter(search.limits[q], kInfinity);
    std::fill_n(&lists.sites[q * lists.k], lists.k, -1);
    std::fill_n(&lists.gaps[q * lists.k], lists.k, kInfinity);
  }
  const auto offer = [&](Index q, std::int32_t row, T cell) {
    double& limit = below[q - band.begin];
    const auto gap = static_cast<double>(cell);
    if (gap < limit && search.partners.admits(q, search.sites[q], row)) {
      limit = std::min(limit, insert(lists, q, row, gap));
    }
  };
  Index first = band.begin;  // the first query that lies beyond `row`
  for (std::int32_t row = 0; row < search.sites[band.end - 1]; ++row) {
    if (search.sites[first] == row) ++first;
    const Index start = triangle.start(row);
    for (Index q = first; q < band.end; ++q) offer(q, row, cells[start + search.sites[q] * triangle.step]);
  }
  for (Index q = band.begin; q < band.end; ++q) {
    const Index start = triangle.start(search.sites[q]);
    for (std::int32_t row = search.sites[q] + 1; row < triangle.raw.rows; ++row) {
      offer(q, row, cells[start + row * triangle.step]);
    }
  }
}

}  // namespace

void search_matrix(const Call& call, const kernels::Pairs& pairs, const kernels::SiteSearch& search,
                   NeighborLists& lists) {
  const Triangle triangle(*pairs.distances());
  call.device().for_ranges(std::ssize(search.sites), kBand, [&](Range band, int /*worker*/) {
    search.stage.report(call, band.begin);
    with_cells(triangle.raw.dtype, triangle.raw.data,
               [&](const auto* cells) { search_band(cells, triangle, search, band, lists); });
  });
}

}  // namespace trivet::single_linkage
