#include "plugins/lib/distance/sums/nearest_cluster_bounds.hpp"

#include <algorithm>
#include <numeric>

#include "plugins/lib/distance/lines.hpp"

namespace trivet::kernels {

bool NearestClusterBounds::suit(const PairDistances& pairs, const Groups& groups) {
  if (groups.clusters.empty() || (pairs.metric() != Metric::kEuclidean && pairs.metric() != Metric::kCosine))
    return false;
  // A row needs two clusters at least. A distance to a centroid takes as long as five others.
  const Index clusters = 1 + groups.clusters.back();
  return clusters > 2 && 32 * clusters <= pairs.size();
}

NearestClusterBounds::NearestClusterBounds(const Device& device, const PairDistances& pairs,
                                           const Groups& groups)
    : pairs_(pairs), clusters_(1 + groups.clusters.back()), cluster_of_(pairs.size()) {
  for (Index group = 0; group < groups.size(); ++group) {
    Range& range = clusters_[groups.clusters[group]].groups;
    range = {range.size() > 0 ? range.begin : group, group + 1};
    for (const std::int32_t item : groups[group]) cluster_of_[item] = groups.clusters[group];
  }
  device.for_each(std::ssize(clusters_),
                  [&](Index cluster, int /*worker*/) { measure(clusters_[cluster], groups); });
}

void NearestClusterBounds::measure(Cluster& cluster, const Groups& groups) const {
  std::vector<double> row(pairs_.columns());
  const auto for_rows = [&](const auto& use) {
    for (Index group = cluster.groups.begin; group < cluster.groups.end; ++group) {
      for (const std::int32_t item : groups[group]) {
        pairs_.points()->read(pairs_.row(item), row.data());
        use(groups.multiples[group]);
      }
    }
  };
  std::vector<double>& centroid = cluster.centroid;
  centroid.resize(row.size());
  double size = 0;
  for_rows([&](double multiple) {
    size += multiple;
    for (std::size_t c = 0; c < row.size(); ++c) centroid[c] += multiple * row[c];
  });
  for (double& cell : centroid) cell /= size;
  const auto squared_difference = [](double a, double b) { return (a - b) * (a - b); };
  for_rows([&](double multiple) {
    cluster.variance +=
        multiple / size *
        std::transform_reduce(row.begin(), row.end(), centroid.begin(), 0.0, std::plus(), squared_difference);
  });
  // A mean of m terms errs by (m + 1) eps of their mean size, and the rows' mean length is at most this.
  const double length =
      std::sqrt(std::transform_reduce(centroid.begin(), centroid.end(), centroid.begin(), cluster.variance));
  cluster.slack = (size + 1) * 0x1p-51 * length;
}

// About a centroid that has moved by s, the variance is larger by s^2.
void NearestClusterBounds::mark_needed(std::int32_t own, std::span<const double> reduced, char* needs) const {
  // Above the relative error of any sum over columns or rows here, and of the silhouette's own means; and
  // above what underflow can take from them.
  const double margin = static_cast<double>(pairs_.columns() + pairs_.size() + 16) * 0x1p-49;
  constexpr double kUnderflow = 1e-280;
  const bool squared = pairs_.metric() == Metric::kCosine;
  double nearest = kInfinity;
  for (Index c = 0; c < std::ssize(reduced); ++c) {
    const double most = reduced[c] + clusters_[c].slack;
    if (c != own) nearest = std::min(nearest, most * most + clusters_[c].variance);
  }
  for (Index c = 0; c < std::ssize(reduced); ++c) {
    const Cluster& cluster = clusters_[c];
    const double least = std::max(0.0, reduced[c] * (1 - margin) - cluster.slack);
    const double spread =
        squared ? std::max(0.0, cluster.variance * (1 - margin) - cluster.slack * cluster.slack) : 0;
    needs[c] = static_cast<char>(c == own || least * least + spread <= nearest * (1 + margin) + kUnderflow);
  }
}

std::vector<std::vector<std::int32_t>> NearestClusterBounds::rows_by_cluster(const Device& device,
                                                                             Range rows) const {
  const Index count = std::ssize(clusters_);
  std::vector<const double*> centroids(count);
  std::ranges::transform(clusters_, centroids.begin(),
                         [](const Cluster& each) { return each.centroid.data(); });
  std::vector<char> needs(rows.size() * count);
  const Index grain = 1 + (1 << 16) / (count * (pairs_.columns() + 16));
  device.for_ranges(rows.size(), grain, [&](Range some, int /*worker*/) {
    std::vector<double> row(pairs_.columns());
    std::vector<double> reduced(count);
    for (Index i = some.begin; i < some.end; ++i) {
      pairs_.points()->read(pairs_.row(rows.begin + i), row.data());
      line_loops<double>().reduced_distances(Norm::kL2, row.data(), centroids, pairs_.columns(),
                                             reduced.data());
      mark_needed(cluster_of_[rows.begin + i], reduced, &needs[i * count]);
    }
  });
  std::vector<std::vector<std::int32_t>> lists(count);
  for (Index i = 0; i < rows.size(); ++i) {
    for (Index c = 0; c < count; ++c) {
      if (needs[i * count + c] != 0) lists[c].push_back(static_cast<std::int32_t>(rows.begin + i));
    }
  }
  return lists;
}

}  // namespace trivet::kernels
