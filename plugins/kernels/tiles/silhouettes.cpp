#include "plugins/kernels/tiles/silhouettes.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "plugins/kernels/exact_sum.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {
namespace {

using Partitions = std::span<const std::span<const std::int32_t>>;

// The rows that every partition keeps together.
Groups common_groups(Partitions partitions, Index rows) {
  const auto before = [&](std::int32_t a, std::int32_t b) {
    for (const auto labels : partitions) {
      if (labels[a] != labels[b]) return labels[a] < labels[b];
    }
    return false;
  };
  Groups groups{std::vector<std::int32_t>(rows), {0}};
  std::iota(groups.members.begin(), groups.members.end(), 0);
  std::ranges::stable_sort(groups.members, before);
  for (std::int32_t i = 1; i <= rows; ++i) {
    if (i == rows || before(groups.members[i - 1], groups.members[i])) groups.starts.push_back(i);
  }
  return groups;
}

// A partition, as unions of groups.
class Clusters {
 public:
  Clusters(std::span<const std::int32_t> labels, const Groups& groups)
      : labels_(labels), groups_(1 + std::ranges::max(labels)), sizes_(groups_.size()) {
    for (std::int32_t group = 0; group < groups.size(); ++group) {
      const std::int32_t cluster = labels[groups.members[groups.starts[group]]];
      groups_[cluster].push_back(group);
      sizes_[cluster] += groups.starts[group + 1] - groups.starts[group];
    }
  }

  // Of `some` rows, from the sums of a batch that holds them.
  void find_widths(Range some, Range batch, std::span<const DistanceSum> sums,
                   std::span<double> widths) const {
    std::vector<double> own(some.size());
    std::vector<double> other(some.size(), kInfinity);
    for (std::int32_t cluster = 0; cluster < std::ssize(groups_); ++cluster) {
      for (Index row = some.begin; row < some.end; ++row) {
        DistanceSum total{};
        for (const std::int32_t group : groups_[cluster]) {
          const DistanceSum part = sums[group * batch.size() + row - batch.begin];
          total.add(part.sum);
          total.error += part.error;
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

  std::span<const std::int32_t> labels_;
  std::vector<std::vector<std::int32_t>> groups_;
  std::vector<double> sizes_;
};

// Whole tiles: as many as fill 64 MB with sums, and take a GPU well under a second.
Index rows_per_batch(const Call& call, const Pairs& pairs, const Groups& groups) {
  constexpr Index kTile = 64;
  constexpr Index kMostCellPairs = Index{1} << 41;
  const Index bytes = std::min(Index{64} << 20, call.memory_bytes() / 2);
  const Index rows = std::min(bytes / (groups.size() * Index{sizeof(DistanceSum)}),
                              kMostCellPairs / (pairs.size() * (pairs.columns() + 8)));
  return std::max(kTile, rows / kTile * kTile);
}

}  // namespace

std::vector<std::vector<double>> silhouette_widths(const Call& call, const Pairs& pairs,
                                                   Partitions partitions,
                                                   DistanceSumsMaker make_distance_sums) {
  const Groups groups = common_groups(partitions, pairs.size());
  std::vector<Clusters> clusters;
  for (const auto labels : partitions) clusters.emplace_back(labels, groups);
  const DistanceSums sum_distances = make_distance_sums(call, pairs, groups);
  std::vector<std::vector<double>> widths(partitions.size(), std::vector<double>(pairs.size()));
  const Range mine = call.communicator().share(pairs.size());
  const Index batch_rows = std::min(mine.size(), rows_per_batch(call, pairs, groups));
  RawVector<DistanceSum> sums(batch_rows * groups.size());
  for (Index begin = mine.begin; begin < mine.end; begin += batch_rows) {
    call.progress("silhouette", static_cast<double>(begin - mine.begin), static_cast<double>(mine.size()));
    const Range batch{begin, std::min(mine.end, begin + batch_rows)};
    sum_distances(batch, std::span(sums).first(batch.size() * groups.size()));
    call.device().for_ranges(batch.size(), 128, [&](Range some, int /*worker*/) {
      for (std::size_t p = 0; p < clusters.size(); ++p) {
        clusters[p].find_widths({begin + some.begin, begin + some.end}, batch, sums, widths[p]);
      }
    });
  }
  for (std::vector<double>& each : widths) call.communicator().complete(std::span(each));
  return widths;
}

double mean_width(const std::vector<double>& widths) {
  if (std::isnan(widths.front())) return widths.front();
  ExactSum sum;
  for (const double width : widths) sum += width;
  return sum.rounded() / static_cast<double>(widths.size());
}

}  // namespace trivet::kernels
