// What a backend supplies to the k-medoids driver: distances, and bounds on the gains of FastPAM1 (Schubert
// and Rousseeuw 2019), which scores a candidate against all k removals at once.
//
// Equal rows are one site. If site j lies first_j from its nearest medoid and second_j from the next, then
// with hinge_j(cap) = weight_j max(cap - d(c, j), 0), a candidate c gains
//
//   by joining the medoids:    shared(c) = the sum over all j of hinge_j(first_j)
//   by replacing medoid m:     shared(c) + own(c, m) - the cost of removing m,
//                              own(c, m) = the sum over m's cluster of hinge_j(second_j) - hinge_j(first_j).
//
// A Scorer keeps upper bounds on these sums in a table. They only decide which few candidates the driver
// scores exactly, so results never depend on how a backend rounds them.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "plugins/lib/base/portable.hpp"
#include "trivet/device.hpp"

namespace trivet::kmedoids {

using Site = std::int32_t;

// A site's new hinges are added to the table, and its old ones taken away.
enum Hinge { kNewFirst, kNewSecond, kOldFirst, kOldSecond, kHinges };

inline constexpr std::int32_t kNoColumn = -1;

// Some sites that have the same medoid, and had the same one, in one set of medoids: a layer.
struct Run {
  std::int32_t begin;  // in Update::sites
  std::int32_t end;
  std::int32_t layer;
  std::uint32_t hinges;        // bit h: hinge h counts
  std::int32_t shared_column;  // of the table: the layer's shared(c)
  std::int32_t new_column;     // own(c, m) of their medoid, or kNoColumn
  std::int32_t old_column;

  [[nodiscard]] TRIVET_PORTABLE bool has(int hinge) const { return ((hinges >> hinge) & 1U) != 0; }
  bool operator==(const Run&) const = default;
};

// No run is longer than Kernels::Tuning::run_length. Runs that overlap have the same sites and follow each
// other, so a scorer can measure their reduced distances once.
struct Update {
  // Reduced distances, by layer, hinge and site. The old caps are the new ones of the update before.
  std::vector<std::array<std::span<const double>, kHinges>> caps;
  std::vector<Site> sites;
  std::vector<Run> runs;
};

// Where a scorer gets its reduced distances.
enum class Source {
  kExact,  // the float64 formula
  kGrid,   // integer products of points moved to a grid (grid.hpp); only for the L2 norm
  kStored  // a 16-bit matrix, filled once: from the grid under the L2 norm, else from the formula
};

struct Candidates {
  std::span<const Site> sites;
  bool ordered;  // neighbours in the list lie close together, so tiles out of a site's reach are worth
                 // skipping
};

// A site, and its exact reduced distance from a candidate.
struct Nearby {
  double reduced;
  Site site;
};

// In the table, a layer's own(c, m) follow its shared(c), by slot. Ranges are places in the list of
// candidates.
class Scorer {
 public:
  virtual ~Scorer() = default;
  // Starts a table of zeros for these candidates.
  virtual void clear(Range candidates, Index columns) = 0;
  // Updates some of the table's candidates. The others may be left in any state.
  virtual void add(const Update& update, Range candidates) = 0;
  // The greatest shared(c) + own(c, m) - removal_costs[m] of each candidate; shared(c) if there are no costs.
  virtual void gains(Index shared_column, std::span<const double> removal_costs, Range candidates,
                     std::span<double> out) = 0;
  // Those of all its candidates whose reduced distance from a site is at most their cap. Optional: without
  // it, the driver asks Kernels::reduced_distances for every reduced distance.
  [[nodiscard]] virtual std::optional<std::vector<Nearby>> nearby(Site /*from*/,
                                                                  std::span<const double> /*caps*/) const {
    return std::nullopt;
  }
};

// The places in a list of the two medoids that are nearest to a site, and their exact reduced distances.
struct TwoNearest {
  double first_reduced = std::numeric_limits<double>::infinity();
  double second_reduced = std::numeric_limits<double>::infinity();
  std::int32_t first = -1;
  std::int32_t second = -1;

  // Medoids are offered in order, so the earlier wins a tie.
  TRIVET_PORTABLE void offer(std::int32_t medoid, double reduced) {
    if (reduced < first_reduced) {
      *this = {reduced, first_reduced, medoid, first};
    } else if (reduced < second_reduced) {
      *this = {first_reduced, reduced, first, medoid};
    }
  }
};

class Kernels {
 public:
  // The same on every rank.
  struct Tuning {
    int run_length;            // the most sites in a run
    Index least_window;        // fewer candidates than this cost as much to score as this many
    Index least_ordered;       // the sites from which ordering the candidates pays
    Index least_stored;        // the columns from which the stored matrix is faster than the grid
    Index few_contenders = 4;  // scoring this many exactly costs about as much as bounding them in float64
  };

  virtual ~Kernels() = default;
  [[nodiscard]] virtual Tuning tuning() const = 0;
  // What a stored matrix and the tables may take together.
  [[nodiscard]] virtual Index memory_bytes() const = 0;
  // It refers to the list of candidates.
  virtual std::unique_ptr<Scorer> scorer(Candidates candidates, Source source) = 0;
  // The exact reduced distances from one site to all.
  virtual void reduced_distances(Site from, std::span<double> out) = 0;
  // For each of the sites.
  virtual std::vector<TwoNearest> two_nearest(std::span<const Site> sites, std::span<const Site> medoids) = 0;
};

}  // namespace trivet::kmedoids
