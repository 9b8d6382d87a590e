#include "plugins/lib/distance/sums/silhouettes.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include "plugins/lib/base/exact_sum.hpp"
#include "plugins/lib/distance/duplicates.hpp"
#include "plugins/lib/distance/exact_tiles.hpp"
#include "plugins/lib/distance/sums/nearest_cluster_bounds.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {
namespace {

using Partitions = std::span<const std::span<const std::int32_t>>;

// For each item, the lowest row of the input that equals it.
std::vector<std::int32_t> lowest_equal_rows(const Device& device, const PairDistances& pairs) {
  std::vector<std::int32_t> lowest(pairs.size());
  for (Index item = 0; item < pairs.size(); ++item) lowest[item] = static_cast<std::int32_t>(pairs.row(item));
  const std::optional<Points>& points = pairs.points();
  if (!points) return lowest;
  const Duplicates duplicates = find_duplicates(device, *points);
  std::vector<std::int32_t> of_row(points->rows());
  for (const std::int32_t first : duplicates.distinct) {
    for (std::int32_t row = first; row >= 0; row = duplicates.next[row]) of_row[row] = first;
  }
  for (std::int32_t& row : lowest) row = of_row[row];
  return lowest;
}

// Equal items that no partition separates are one site, measured once. A group's sites share their cluster
// in every partition, and count 2^b times each: a site joins one group for each bit of its number of items.
// So every product is exact.
struct Sites {
  Sites(const Device& device, const PairDistances& pairs, Partitions partitions) : of_item(pairs.size()) {
    const std::vector<std::int32_t> equal_row = lowest_equal_rows(device, pairs);
    const auto by_cluster = [&](std::int32_t a, std::int32_t b) {
      for (const auto labels : partitions) {
        if (labels[a] != labels[b]) return labels[a] <=> labels[b];
      }
      return std::strong_ordering::equal;
    };
    std::vector<std::int32_t> order(pairs.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&](std::int32_t a, std::int32_t b) {
      const std::strong_ordering clusters = by_cluster(a, b);
      return std::is_eq(clusters) ? equal_row[a] < equal_row[b] : std::is_lt(clusters);
    });
    std::vector<std::uint32_t> counts;  // of the last sites, which have no group yet
    for (const std::int32_t item : order) {
      if (!counts.empty() && std::is_neq(by_cluster(items.back(), item)))
        add_groups(std::exchange(counts, {}));
      if (counts.empty() || equal_row[item] != rows.back()) {
        items.push_back(item);
        rows.push_back(equal_row[item]);
        counts.push_back(0);
      }
      ++counts.back();
      of_item[item] = static_cast<std::int32_t>(items.size() - 1);
    }
    add_groups(counts);
    for (Index group = 0; group < groups.size() && partitions.size() == 1; ++group)
      groups.clusters.push_back(partitions[0][items[groups[group][0]]]);
    if (pairs.distances()) number_by_item();
  }

  // Given distances are read fastest in their own order. Each of their sites is one item.
  void number_by_item() {
    for (std::int32_t& member : groups.members) member = items[member];
    std::ranges::sort(rows);
    std::iota(items.begin(), items.end(), 0);
    of_item = items;
  }

  void add_groups(const std::vector<std::uint32_t>& counts) {
    const std::uint32_t most = std::ranges::max(counts);
    for (std::uint32_t bit = 1; bit <= most; bit *= 2) {
      for (std::size_t i = 0; i < counts.size(); ++i) {
        if ((counts[i] & bit) != 0)
          groups.members.push_back(static_cast<std::int32_t>(items.size() - counts.size() + i));
      }
      if (std::ssize(groups.members) == groups.starts.back()) continue;
      groups.starts.push_back(static_cast<std::int32_t>(groups.members.size()));
      groups.multiples.push_back(bit);
    }
  }

  std::vector<std::int32_t> of_item;
  std::vector<std::int32_t> items;  // by site: one of its items, and their row of the input
  std::vector<std::int32_t> rows;
  Groups groups{.starts = {0}};
};

// A partition of the sites, as unions of groups.
class Clusters {
 public:
  Clusters(std::span<const std::int32_t> labels, const Sites& sites)
      : multiples_(sites.groups.multiples), groups_(1 + std::ranges::max(labels)), sizes_(groups_.size()) {
    for (const std::int32_t item : sites.items) labels_.push_back(labels[item]);
    for (const std::int32_t label : labels) ++sizes_[label];
    for (std::int32_t group = 0; group < sites.groups.size(); ++group) {
      groups_[labels_[sites.groups.members[sites.groups.starts[group]]]].push_back(group);
    }
  }

  // Of `some` sites, from the sums of a batch that holds them.
  void find_widths(Range some, Range batch, std::span<const DistanceSum> sums,
                   std::span<double> widths) const {
    std::vector<double> own(some.size());
    std::vector<double> other(some.size(), kInfinity);
    for (std::int32_t cluster = 0; cluster < std::ssize(groups_); ++cluster) {
      for (Index row = some.begin; row < some.end; ++row) {
        DistanceSum total{};
        for (const std::int32_t group : groups_[cluster]) {
          const DistanceSum part = sums[group * batch.size() + row - batch.begin];
          total.add(part.sum * multiples_[group]);
          total.error += part.error * multiples_[group];
        }
        const Index i = row - some.begin;
        if (cluster == labels_[row]) {
          own[i] = total.sum + total.error;
        } else {
          other[i] = std::min(other[i], (total.sum + total.error) / sizes_[cluster]);
        }
      }
    }
    for (Index row = some.begin; row < some.end; ++row) {
      widths[row] = width(own[row - some.begin], sizes_[labels_[row]] - 1, other[row - some.begin]);
    }
  }

 private:
  static double width(double own_sum, double companions, double b) {
    if (b == kInfinity) return std::numeric_limits<double>::quiet_NaN();
    if (companions == 0) return 0;
    const double a = own_sum / companions;
    return a == b ? 0 : (b - a) / std::max(a, b);
  }

  std::vector<std::int32_t> labels_;
  std::span<const double> multiples_;
  std::vector<std::vector<std::int32_t>> groups_;
  std::vector<double> sizes_;
};

// The memory of a silhouette, for rows that are summed in batches of whole tiles.
struct Footprint {
  Footprint(Index rows, Index columns, Index groups, Index partitions)
      : fixed(rows * (kRowBytes + kPartitionBytes * partitions) + groups * kGroupBytes * partitions +
              std::min(groups, rows / 32) * columns * Index{sizeof(double)}),  // centroids
        batch_row(2 * groups * Index{sizeof(DistanceSum)} + columns * Index{sizeof(double)} + kStripBytes) {}

  static constexpr Index kRowBytes = 150;       // its site, its group, and the search for equal rows
  static constexpr Index kPartitionBytes = 24;  // a row's label and width
  static constexpr Index kGroupBytes = 100;
  static constexpr Index kStripBytes =
      2 * kTileLanes * Index{sizeof(double)};  // distances that wait to be added

  Index fixed;
  Index batch_row;  // its sums, in a tile and in the result, and its cells in a tile
};

// As many as fill 64 MB with sums, and take a GPU well under a second. A batch may touch one tile more.
Index rows_per_batch(const PairDistances& pairs, const Groups& groups, const Footprint& footprint,
                     Index memory_bytes) {
  constexpr Index kMostSums = Index{1} << 22;
  constexpr Index kMostCellPairs = Index{1} << 41;
  const Index rows =
      std::min({kMostSums / groups.size(), kMostCellPairs / (pairs.size() * (pairs.columns() + 8)),
                (memory_bytes - footprint.fixed) / footprint.batch_row - kTileLanes});
  return std::max(kTileLanes, rows / kTileLanes * kTileLanes);
}

// The ranks divide each part evenly. Where only near clusters are measured, the rows of large clusters take
// longer, so each rank gets some rows from all over the list.
std::vector<Range> parts_to_divide(const Communicator& ranks, const PairDistances& pairs,
                                   const Groups& groups) {
  constexpr Index kLeastRows = 256;
  const bool uneven = ranks.ranks() > 1 && NearestClusterBounds::suit(pairs, groups);
  const Index count = uneven ? std::clamp<Index>(pairs.size() / ranks.ranks() / kLeastRows, 1, 8) : 1;
  std::vector<Range> parts(count);
  for (Index i = 0; i < count; ++i) parts[i] = {pairs.size() * i / count, pairs.size() * (i + 1) / count};
  return parts;
}

std::vector<Range> my_batches(const Communicator& ranks, std::span<const Range> parts, Index most_rows) {
  std::vector<Range> batches;
  for (const Range part : parts) {
    const Range mine = ranks.share(part.size());
    for (Index begin = mine.begin; begin < mine.end; begin += most_rows)
      batches.push_back({part.begin + begin, part.begin + std::min(mine.end, begin + most_rows)});
  }
  return batches;
}

}  // namespace

std::vector<std::vector<double>> silhouette_widths(const Call& call, const PairDistances& items,
                                                   Partitions partitions,
                                                   DistanceSumsMaker make_distance_sums, Index held_bytes) {
  const Sites sites(call.device(), items, partitions);
  const PairDistances pairs = items.select(sites.rows);
  const Groups& groups = sites.groups;
  std::vector<Clusters> clusters;
  for (const auto labels : partitions) clusters.emplace_back(labels, sites);
  const DistanceSums sum_distances = make_distance_sums(call, pairs, groups);
  std::vector<std::vector<double>> widths(partitions.size(), std::vector<double>(pairs.size()));
  const std::vector<Range> parts = parts_to_divide(call.communicator(), pairs, groups);
  const Footprint footprint(items.size(), pairs.columns(), groups.size(), std::ssize(partitions));
  const std::vector<Range> batches = my_batches(
      call.communicator(), parts, rows_per_batch(pairs, groups, footprint, call.memory_bytes() - held_bytes));
  RawVector<DistanceSum> sums;
  for (double done = 0; const Range batch : batches) {
    call.progress("silhouette", done++, static_cast<double>(batches.size()));
    sums.resize(batch.size() * groups.size());
    sum_distances(batch, sums);
    call.device().for_ranges(batch.size(), 128, [&](Range some, int /*worker*/) {
      for (std::size_t p = 0; p < clusters.size(); ++p) {
        clusters[p].find_widths({batch.begin + some.begin, batch.begin + some.end}, batch, sums, widths[p]);
      }
    });
  }
  for (std::vector<double>& of_site : widths) {
    for (const Range part : parts)
      call.communicator().complete(std::span(of_site).subspan(part.begin, part.size()));
    std::vector<double> of_item(items.size());
    std::ranges::transform(sites.of_item, of_item.begin(), [&](std::int32_t site) { return of_site[site]; });
    of_site = std::move(of_item);
  }
  return widths;
}

// Equal rows split a class into at most a group for each bit of their number.
Index silhouette_bytes(const Call& call, Index classes, Index partitions) {
  // With few groups, a batch gives each worker some tiles at little cost.
  constexpr Index kFewGroups = 64;
  constexpr Index kTilesOfWorker = 4;
  const PairShape shape(call);
  const Index bits = static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(shape.rows)));
  const Index groups = std::min(shape.rows, classes * bits);
  const Footprint most(shape.rows, shape.columns, groups, partitions);
  const Footprint usual(shape.rows, shape.columns, std::min(groups, kFewGroups), partitions);
  const Index tiles = std::min(tiles_for(shape.rows), kTilesOfWorker * call.workers());
  return most.fixed + kTileLanes * std::max(2 * most.batch_row, (tiles + 1) * usual.batch_row);
}

double mean_width(const std::vector<double>& widths) {
  if (std::isnan(widths.front())) return widths.front();
  ExactSum sum;
  for (const double width : widths) sum += width;
  return sum.rounded() / static_cast<double>(widths.size());
}

}  // namespace trivet::kernels
