// In few dimensions: one thread a query walks the kd-tree, all in float64.
#include "plugins/lib/search/cuda/index/batch.hpp"
#include "plugins/lib/search/cuda/index/box.hpp"
#include "plugins/lib/search/cuda/index/summaries.cuh"

namespace trivet::kernels::cuda {
namespace {

constexpr int kLeafBits = 4;
constexpr int kMostDepth = 31 - kLeafBits;

template <int kAxes>
__device__ Position<double, kAxes> position_of(const Rows& rows, Index row) {
  Position<double, kAxes> position;
  for (int a = 0; a < kAxes; ++a) position[a] = a < rows.columns ? rows(row, a) : 0;
  return position;
}

template <int kAxes>
struct Tree {
  const Position<double, kAxes>* positions;  // by site
  const Box<double, kAxes>* boxes;           // by node
};

struct Visit {
  double reduced;  // to the node's box; infinite if the node has nothing for the query
  Int node;
};

template <int kAxes>
__device__ void walk_tree(const Batch& batch, const Tree<kAxes>& tree, Int place) {
  const TreeShape shape = batch.sites.shape;
  const Position<double, kAxes> query = position_of<kAxes>(batch.queries, batch.rows[place]);
  const auto visit_to = [&](Int node) {
    return Visit{
        batch.may_admit(place, node) ? least_distance(batch.norm, query, tree.boxes[node]) : kInfinity, node};
  };
  const auto finite_limit = [&] {
    return fmin(batch.list(place).limit(), std::numeric_limits<double>::max());
  };

  double limit = finite_limit();
  Visit later[kMostDepth + 1];
  int waiting = 0;
  later[waiting++] = visit_to(1);
  while (waiting > 0) {
    Visit visit = later[--waiting];
    while (visit.reduced <= limit && visit.node < shape.first_leaf()) {
      if (batch.gathering.node_weights != nullptr &&
          greatest_distance(batch.norm, query, tree.boxes[visit.node]) <= limit) {
        batch.add_weight(place, batch.gathering.node_weights[visit.node].sum);
        limit = finite_limit();
        visit.reduced = kInfinity;
        break;
      }
      const Visit left = visit_to(2 * visit.node);
      const Visit right = visit_to(2 * visit.node + 1);
      const Visit farther = right.reduced < left.reduced ? left : right;
      visit = right.reduced < left.reduced ? right : left;
      if (farther.reduced <= limit) later[waiting++] = farther;
    }
    if (visit.reduced > limit) continue;
    const Range sites = shape.sites_of(shape.depth, visit.node - shape.first_leaf());
    for (auto site = static_cast<Int>(sites.begin); site < sites.end; ++site) {
      const Position<double, kAxes> point = tree.positions[site];
      const double found = reduced_distance(batch.norm, query.data(), point.data(), kAxes);
      if (found > limit || !batch.admits(place, site)) continue;
      batch.take(place, {batch.weight(place, site, found), batch.sites.site_rows[site]});
      limit = finite_limit();
    }
  }
}

template <int kAxes>
Buffer<Position<double, kAxes>> gather_positions(const Gpu& gpu, SiteTable sites) {
  Buffer<Position<double, kAxes>> positions(gpu, sites.shape.sites);
  for_each(gpu, positions.size(), [=, positions = positions.data()] __device__(Index site) {
    positions[site] = position_of<kAxes>(sites.points, sites.site_rows[site]);
  });
  return positions;
}

template <int kAxes>
class TreeFinder : public Finder {
 public:
  TreeFinder(const Gpu& gpu, const Rows& points, Index rows)
      : sites_(gpu, points, rows, points, kLeafBits),
        positions_(gather_positions<kAxes>(gpu, sites_.table())),
        boxes_(bounding_boxes(gpu, sites_.tree().shape(), positions_.data(), nullptr)) {}

  const Sites& sites() const override { return sites_; }

  Buffer<Int> homes(const Gpu& gpu, const Rows& queries, Index count) const override {
    return sites_.tree().homes(gpu, queries, count);
  }

  void fill(const Gpu& gpu, const Batch& batch) const override {
    const Tree<kAxes> tree{positions_.data(), boxes_.data()};
    for_each(gpu, batch.count,
             [=] __device__(Index place) { walk_tree(batch, tree, static_cast<Int>(place)); });
  }

 private:
  Sites sites_;
  Buffer<Position<double, kAxes>> positions_;
  Buffer<Box<double, kAxes>> boxes_;
};

}  // namespace

std::unique_ptr<Finder> tree_finder(const Gpu& gpu, const Rows& points, Index rows) {
  if (points.columns <= 2) return std::make_unique<TreeFinder<2>>(gpu, points, rows);
  return std::make_unique<TreeFinder<kMostTreeColumns>>(gpu, points, rows);
}

}  // namespace trivet::kernels::cuda
