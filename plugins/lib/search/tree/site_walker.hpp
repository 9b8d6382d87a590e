// The two ways in which the host finds the nearest among distinct points.
#pragma once

#include <memory>
#include <span>

#include "plugins/lib/search/shortlist.hpp"
#include "plugins/lib/search/tree/site_tree.hpp"
#include "plugins/lib/search/tree/tree_filter.hpp"

namespace trivet::kernels {

// Queries that lie near each other, and so share much of their search.
struct Packet {
  const Points* points = nullptr;
  std::span<const std::int32_t> rows;  // of `points`
  Index k = 1;
  const double* limits = nullptr;        // for each of these queries; null: none
  const Admission* admission = nullptr;  // given if the queries are sites; null: every site is admitted
  Index first = 0;                       // the number by which `admission` knows the first of these queries

  [[nodiscard]] Index size() const { return std::ssize(rows); }
  [[nodiscard]] double limit(Index query) const {
    // All rows tie for a row of zeros, which would have to measure them all. PointIndex answers it.
    if (admission == nullptr && points->is_zero(rows[query])) return 0;
    return limits != nullptr ? limits[query] : kInfinity;
  }
};

class Finder {
 public:
  virtual ~Finder() = default;

  [[nodiscard]] virtual const SiteSet& sites() const = 0;
  [[nodiscard]] virtual Index most_queries_in_packet() const = 0;

  // For each row from `first` on, finds a site of the leaf in whose cell it lies.
  virtual void locate(const Points& queries, Index first, std::span<std::int32_t> sites) const = 0;
  // Writes k neighbours a query, best first, and empty places last.
  virtual void find(const Packet& packet, std::span<Neighbor> found) const = 0;
};

// Beyond this many columns, a search of the kd-tree meets so many leaves that tiles are quicker.
inline constexpr Index kMostTreeColumns = 4;

// Every rank calls these, and does its share of the work.
std::unique_ptr<Finder> make_tree_finder(const Call& call, const Points& points);
std::unique_ptr<Finder> make_tile_finder(const Call& call, const Points& points);

}  // namespace trivet::kernels
