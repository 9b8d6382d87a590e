#include "plugins/linkage/centroids.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace trivet::linkage {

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

// Where a column's cells lie within a factor of 2, their offsets from one of them are exact (Sterbenz 1974).
void Centroids::choose_origin() {
  origin_.resize(columns_);
  for (Index c = 0; c < columns_; ++c) {
    const double first = points_(sites_.row(0), c);
    const auto is_near = [&](double cell) { return cell / first > 0.5 && cell / first < 2; };
    Cluster site = 0;
    while (site < clusters_.sites() && is_near(points_(sites_.row(site), c))) ++site;
    origin_[c] = site == clusters_.sites() ? first : 0;
  }
}

void Centroids::measure_grid() {
  constexpr double kMostSteps = 1 << 16;  // beyond it, few sums of squares are whole
  if (drops_cells_) return;
  double step = kInfinity;
  double greatest = 0;
  for (const double cell : cells_) {
    if (cell == 0) continue;
    greatest = std::max(greatest, std::abs(cell));
    if (std::abs(cell) < step) step = std::scalbn(1.0, std::ilogb(cell));
    while (cell / step != std::floor(cell / step)) step /= 2;
    if (greatest > kMostSteps * step) return;
  }
  grid_steps_ = greatest / step;
}

Items Centroids::place_sites() {
  choose_origin();
  kernels::for_all(device_, clusters_.sites(), [&](Cluster site) {
    for (Index c = 0; c < columns_; ++c) {
      const double cell = offset(site, c);
      cells_[site * columns_ + c] = kept_cell(cell);
      if (kept_cell(cell) != cell) drops_cells_ = true;
    }
  });
  measure_grid();
  const Array cells(cells_.data(), clusters_.sites(), columns_);
  return {Criterion::kWardOfCentroids,
          kernels::PairDistances(kernels::Points(cells, kernels::Metric::kEuclidean, device_, "points"))};
}

Link Centroids::sum(Cluster cluster, Index column) const {
  if (sums_[cluster] != nullptr) return sums_[cluster][column];
  const double kept = centroid(cluster)[column];
  const double cell = kept != 0 ? kept : drops_cells_ ? offset(cluster, column) : 0;
  const double size = clusters_.size(cluster);
  return {cell * size, size > 1 ? std::fma(cell, size, -(cell * size)) : 0};
}

// Ties are common on a coarse grid, such as that of counts or of dummy columns, and there float64 is exact.
bool Centroids::has_whole_squares(Cluster a, Cluster b) const {
  constexpr double kWholeNumbers = 0x1p53;
  const double widest = 2.0 * clusters_.size(a) * clusters_.size(b) * grid_steps_;
  return widest * widest * static_cast<double>(columns_) < kWholeNumbers;
}

// |b P - a Q|^2, if no operation rounds.
double Centroids::whole_squares(Cluster a, Cluster b) const {
  if (sums_[a] == nullptr) std::swap(a, b);
  const double a_size = clusters_.size(a);
  const double b_size = clusters_.size(b);
  const auto add_up = [&](const auto& difference) {
    std::array<double, 2> totals{};  // so that the additions overlap
    for (Index c = 0; c + 1 < columns_; c += 2) {
      for (const Index i : {0, 1}) totals[i] += difference(c + i) * difference(c + i);
    }
    const double last = columns_ % 2 == 1 ? difference(columns_ - 1) : 0;
    return totals[0] + totals[1] + last * last;
  };
  const Link* p = sums_[a].get();
  const Link* q = sums_[b].get();
  const double* x = centroid(a);
  const double* y = centroid(b);
  if (q != nullptr) return add_up([=](Index c) { return b_size * p[c].sum - a_size * q[c].sum; });
  if (p != nullptr) return add_up([=](Index c) { return b_size * (p[c].sum - a_size * y[c]); });
  return add_up([=](Index c) { return x[c] - y[c]; }) * (a_size * b_size) * (a_size * b_size);
}

// The first column from this one on in which two clusters of one size have different sums, or else columns_.
Index Centroids::next_unlike(Cluster a, Cluster b, Index column) const {
  if (sums_[a] == nullptr && sums_[b] == nullptr && !drops_cells_)
    return std::mismatch(centroid(a) + column, centroid(a) + columns_, centroid(b) + column).first -
           centroid(a);
  for (; column < columns_; ++column) {
    const Link p = sum(a, column);
    const Link q = sum(b, column);
    if (p.sum != q.sum || p.error != q.error) break;
  }
  return column;
}

// One column of (b P - a Q) scale.
Expansion Centroids::difference(Cluster a, Cluster b, Index column, double scale) const {
  Expansion difference;
  difference.add_product(sum(a, column), clusters_.size(b) * scale);
  difference.add_product(sum(b, column), -clusters_.size(a) * scale);
  return difference;
}

Precise Centroids::precise(Cluster a, Cluster b, const Known& /*known*/, bool /*in_parallel*/) const {
  const double a_size = clusters_.size(a);
  const double b_size = clusters_.size(b);
  const double scale = ward_scale(a_size, b_size);

  Expansion squares;
  if (has_whole_squares(a, b)) {
    if (const double whole = whole_squares(a, b); whole < kInfinity) {
      squares.add(whole);
      return ward_quotient(squares, 1, a_size, b_size);
    }
  }
  const auto next = [&](Index column) { return a_size == b_size ? next_unlike(a, b, column) : column; };
  for (Index c = next(0); c < columns_; c = next(c + 1)) squares.add_square(difference(a, b, c, scale));
  return ward_quotient(squares, scale * scale, a_size, b_size);
}

// Two clusters of one size add the same to their distances wherever their sums agree, as they do in most
// dummy columns.
std::partial_ordering Centroids::compare(Cluster from, Cluster a, Cluster b, double near) const {
  constexpr Index kColumnsForAnUnlike = 4;  // with more of those, it spares little
  constexpr double kClearShare = 0x1p-90;   // far beyond the rounding of a Precise
  constexpr double kUnderflow = 1e-280;     // and beyond what it loses near zero
  if (clusters_.size(a) != clusters_.size(b) || has_whole_squares(from, a))
    return std::partial_ordering::unordered;
  std::vector<Index> unlike;
  for (Index c = next_unlike(a, b, 0); c < columns_; c = next_unlike(a, b, c + 1)) {
    if ((std::ssize(unlike) + 1) * kColumnsForAnUnlike > columns_) return std::partial_ordering::unordered;
    unlike.push_back(c);
  }

  const double from_size = clusters_.size(from);
  const double size = clusters_.size(a);
  const double scale = ward_scale(from_size, size);
  Expansion to_a;
  Expansion to_b;
  for (const Index c : unlike) {
    to_a.add_square(difference(from, a, c, scale));
    to_b.add_square(difference(from, b, c, scale));
  }
  const double excess = to_a.minus(to_b);
  const double near_squares = near * (from_size * size * scale * scale * (from_size + size) / 2);
  const bool is_clear = std::abs(excess) > kClearShare * (near_squares + to_a.rounded().value) + kUnderflow;
  return is_clear || excess == 0 ? excess <=> 0 : std::partial_ordering::unordered;
}

void Centroids::join(ClusterPair pair, const Known& /*known*/) {
  std::unique_ptr<Link[]>& sums = sums_[pair.kept];
  if (sums == nullptr) {
    auto own = std::make_unique_for_overwrite<Link[]>(columns_);
    for (Index c = 0; c < columns_; ++c) own[c] = sum(pair.kept, c);
    sums = std::move(own);
  }
  const double size = clusters_.size(pair.kept) + clusters_.size(pair.absorbed);
  double lost = 0;
  for (Index c = 0; c < columns_; ++c) {
    add_sum(sums[c], sum(pair.absorbed, c));
    const double cell = kept_cell((sums[c].sum + sums[c].error) / size);
    cells_[pair.kept * columns_ + c] = cell;
    lost += std::abs(std::fma(-cell, size, sums[c].sum) + sums[c].error);
  }
  errors_[pair.kept] = lost / size * (1 + kSlack) + kLeastCell * static_cast<double>(columns_);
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
