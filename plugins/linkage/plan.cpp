#include "plugins/linkage/plan.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/lib/search/tiles/box_reach.hpp"
#include "plugins/linkage/centroids.hpp"
#include "plugins/linkage/cluster_lists.hpp"
#include "plugins/linkage/link_matrix.hpp"
#include "plugins/linkage/members.hpp"

namespace trivet::linkage {
namespace {

// Seconds on one core with AVX2, fitted to profiles.
constexpr double kPairSeconds = 1e-9;
constexpr double kColumnSeconds = 1e-10;
constexpr double kGivenPairSeconds = 2e-8;  // it is read out of order
constexpr double kSearchSeconds = 4e-6;     // beside its pairs
constexpr double kClusterSeconds = 7e-7;    // for its place in a search's tree
constexpr double kCellSeconds = 6e-8;       // to fill a cell of the matrix, and to read it again and again

// The matrix of so few clusters is always allowed. Its most grows from 537 MB to 1.2 GB with the rows.
constexpr Index kFewClusters = 256;
constexpr Range kMostClusters{8192, 12288};
constexpr Index kSitesForACluster = 12;
// In more than a few columns, the searches of so many clusters cost as much as their matrix.
constexpr Index kClustersWorthLists = 1500;

double real(Index count) { return static_cast<double>(count); }

}  // namespace

Plan::Plan(Criterion criterion, Index sites, Index columns, Index spare_bytes)
    : criterion_(criterion), sites_(sites), columns_(columns) {
  constexpr Index kListedCentroids = 7;
  constexpr Index kListedWideCentroids = 10;
  constexpr Index kListedGroups = 16;  // their searches cost more
  const bool by_centroids = criterion == Criterion::kWardOfCentroids;
  listed = !by_centroids ? kListedGroups : columns > kFewColumns ? kListedWideCentroids : kListedCentroids;

  entries = (listed + ClusterLists<Members>::kWholeLists) * sites;
  least_matrix = most_matrix = 1;
  if (by_centroids || bounds_by_balls(criterion, columns)) return;

  most_matrix = std::clamp(sites / kSitesForACluster, kMostClusters.begin, kMostClusters.end);
  while (most_matrix > kFewClusters && LinkMatrix::bytes(criterion, most_matrix) > spare_bytes)
    most_matrix = std::max(kFewClusters, most_matrix - most_matrix / 16);
  // The dearer a pair beside a cell, the sooner the searches, which measure pairs again, cost more than they
  // spare.
  constexpr double kTimesMeasured = 3;
  const auto dear = static_cast<Index>(real(sites) * kTimesMeasured * pair_seconds() / kCellSeconds);
  least_matrix = columns > 0 && columns <= kFewColumns ? kFewClusters : std::max(kClustersWorthLists, dear);
  least_matrix = std::min(least_matrix, most_matrix);
}

double Plan::pair_seconds() const {
  return columns_ > 0 ? kPairSeconds + kColumnSeconds * real(columns_) : kGivenPairSeconds;
}

// A search's pairs are cheaper, in float32; but the merges that follow it measure half as many exactly.
bool Plan::prefers_matrix(const Work& work, Index before, Index after) const {
  const double spent = real(work.pairs) * pair_seconds() + real(work.searches) * kSearchSeconds +
                       real(before) * kClusterSeconds;
  return after <= most_matrix && spent > real(before * before - after * after) / 2 * kCellSeconds;
}

Index Plan::bytes(int threads) const {
  const bool by_centroids = criterion_ == Criterion::kWardOfCentroids;
  const Index columns =
      columns_ > 0 && !by_centroids ? columns_ + 1 : columns_;  // cosine and haversine may add one
  constexpr Index kClusterBytes = 130;  // its state, its merge, its list's head, and its part in a round
  constexpr Index kGroupBytes = 140;    // its summary, its sketch and its place in a search's tree
  constexpr Index kMemberBytes = 200;   // its place among a cluster's members, and their nodes of that tree
  // For a column: a centroid, half of the sums of two rows, and the float32 cell of that half.
  constexpr Index kCentroidCellBytes = 8 + 8 + 2;
  // Or a row's copy, its cell in a tile and in two of float32, a centroid, and the tiles' padding.
  constexpr Index kMemberCellBytes = 8 + 8 + 2 * 4 + 8 + 1;
  const Index site_bytes =
      kClusterBytes + kGroupBytes +
      (by_centroids ? kCentroidCellBytes * columns : kMemberBytes + kMemberCellBytes * columns);
  const Index entry_bytes =
      by_centroids ? sizeof(ClusterLists<Centroids>::Entry) : sizeof(ClusterLists<Members>::Entry);
  // They are held twice while they are gathered.
  const Index candidates =
      2 * (std::min(sites_, kQueriesAtOnce) * kMostListed + (by_centroids ? 0 : sites_ / 2));
  constexpr Index kQueryBytes = 4600;  // its shortlist, and its links with a tile
  constexpr Index kWalkBytes = 50'000;
  const Index worker_bytes = kernels::kTileLanes * columns * Index{sizeof(double)} +
                             std::min(sites_, kernels::kPacketQueries) * kQueryBytes + kWalkBytes;
  return sites_ * site_bytes + entries * entry_bytes + candidates * Index{sizeof(Candidate)} +
         threads * worker_bytes +
         LinkMatrix::bytes(criterion_, std::min({sites_, most_matrix, kFewClusters}));
}

// With the matrix, each pair of rows is measured about once, and half as many in searches. Without it,
// searches meet few of the pairs.
double Plan::seconds(int threads, int ranks) const {
  constexpr double kRootsMet = 10;
  const double rows = real(sites_);
  const double met = most_matrix > 1 ? 0.75 * rows : std::min(rows, kRootsMet * std::sqrt(rows));
  const double cells =
      real(LinkTriangle::row_start(most_matrix > 1 ? std::min(sites_, kClustersWorthLists) : 0));
  return (rows * (kSearchSeconds + met * pair_seconds() / ranks) + cells * kCellSeconds) / threads;
}

}  // namespace trivet::linkage
