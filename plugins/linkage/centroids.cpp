#include "plugins/linkage/centroids.hpp"

#include <algorithm>
#include <cmath>

namespace trivet::linkage {
namespace {

// A centroid's smaller cells count as 0, since the squares of their differences could underflow.
constexpr double kLeastCell = 1e-130;

double kept_cell(double cell) { return std::abs(cell) < kLeastCell ? 0 : cell; }

}  // namespace

Centroids::Centroids(const Call& call, const Clusters& clusters, kernels::PairDistances sites)
    : device_(call.device()),
      clusters_(clusters),
      sites_(std::move(sites)),
      points_(sites_.points().value()),
      columns_(sites_.columns()),
      cells_(clusters.sites() * columns_),
      errors_(clusters.sites(), kLeastCell * static_cast<double>(columns_)),
      sums_(clusters.sites()),
      items_(place_sites()) {}

Items Centroids::place_sites() {
  kernels::for_all(device_, clusters_.sites(), [&](Cluster site) {
    for (Index c = 0; c < columns_; ++c)
      cells_[site * columns_ + c] = kept_cell(points_(sites_.row(site), c));
  });
  const Array cells(cells_.data(), clusters_.sites(), columns_);
  return {Criterion::kWardOfCentroids,
          kernels::PairDistances(kernels::Points(cells, kernels::Metric::kEuclidean, device_, "points"))};
}

Link Centroids::sum(Cluster cluster, Index column) const {
  if (sums_[cluster] != nullptr) return sums_[cluster][column];
  const double kept = centroid(cluster)[column];
  const double cell = kept != 0 ? kept : points_(sites_.row(cluster), column);
  const double size = clusters_.size(cluster);
  return {cell * size, size > 1 ? std::fma(cell, size, -(cell * size)) : 0};
}

Precise Centroids::precise(Cluster a, Cluster b, const Known& /*known*/) const {
  const double a_size = clusters_.size(a);
  const double b_size = clusters_.size(b);
  const double scale = ward_scale(a_size, b_size);
  Expansion squares;
  for (Index c = 0; c < columns_; ++c) {
    Expansion difference;
    difference.add_product(sum(a, c), b_size * scale);
    difference.add_product(sum(b, c), -a_size * scale);
    squares.add_square(difference);
  }
  return ward_quotient(squares, scale * scale, a_size, b_size);
}

void Centroids::join(ClusterPair pair, const Known& /*known*/) {
  std::unique_ptr<Link[]>& sums = sums_[pair.kept];
  if (sums == nullptr) {
    auto own = std::make_unique_for_overwrite<Link[]>(columns_);
    for (Index c = 0; c < columns_; ++c) own[c] = sum(pair.kept, c);
    sums = std::move(own);
  }
  const double size = clusters_.size(pair.kept) + clusters_.size(pair.absorbed);
  double length = 0;
  for (Index c = 0; c < columns_; ++c) {
    add_link(Criterion::kAverage, sums[c], sum(pair.absorbed, c));
    const double cell = kept_cell((sums[c].sum + sums[c].error) / size);
    cells_[pair.kept * columns_ + c] = cell;
    length += cell * cell;
  }
  constexpr double kTwoRoundings = 0x1.1p-52;
  errors_[pair.kept] = kTwoRoundings * std::sqrt(length) + kLeastCell * static_cast<double>(columns_);
  sums_[pair.absorbed].reset();
}

Groups Centroids::groups(std::span<const Cluster> clusters) const {
  Groups groups{.items = items_,
                .members = {clusters.begin(), clusters.end()},
                .starts = RawVector<std::int32_t>(clusters.size() + 1, 0),
                .summaries = RawVector<Summary>(clusters.size())};
  kernels::for_all(device_, groups.size(), [&](std::int32_t group) {
    groups.starts[group + 1] = group + 1;
    groups.summaries[group] = summary(clusters[group]);
  });
  return groups;
}

}  // namespace trivet::linkage
