#include "plugins/kernels/search/tree_finder.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kSitesPerTask = 1 << 14;

template <std::size_t kWidth>
PointTree<kWidth> plant(const Device& device, const Points& points, std::span<const std::int32_t> distinct) {
  Buffer<KdEntry<double, kWidth>> sites(std::ssize(distinct));
  device.for_ranges(sites.size(), kSitesPerTask, [&](Range range, int /*worker*/) {
    for (Index i = range.begin; i < range.end; ++i) {
      sites[i] = {.row = distinct[i]};
      for (Index c = 0; c < points.columns(); ++c) sites[i].at[c] = points(distinct[i], c);
    }
  });
  KdTree tree(device, sites.span(), {.leaf_size = kTreeLeafSites});
  auto boxes = bounding_boxes(device, tree, sites);
  return {std::move(sites), std::move(tree), std::move(boxes)};
}

template <std::size_t kWidth>
class TreeFinder final : public Finder {
 public:
  TreeFinder(const Device& device, PointTree<kWidth> tree)
      : tree_(std::move(tree)), site_rows_(rows_in_order(device, tree_.sites)) {}

  [[nodiscard]] const KdTree& tree() const override { return tree_.tree; }
  [[nodiscard]] std::span<const std::int32_t> site_rows() const override { return site_rows_.span(); }
  [[nodiscard]] Index most_queries_in_packet() const override { return kPacketQueries; }

  void locate(const Points& queries, Index first, std::span<std::int32_t> leaves) const override {
    const Index columns = queries.columns();
    queries.visit([&](const auto* cells) {
      // Where a sample shows no spread, the cut may be on an axis of padding.
      tree_.tree.find_leaves(
          [&](Index i, Index axis) { return cells[(first + i) * columns + std::min(axis, columns - 1)]; },
          leaves);
    });
  }

  void find(const Packet& packet, std::span<Neighbor> found) const override {
    search_tree(tree_, packet, found);
  }

 private:
  // Enough to hide the cost of a task, and few enough that their results stay in cache.
  static constexpr Index kPacketQueries = 512;

  PointTree<kWidth> tree_;
  Buffer<std::int32_t> site_rows_;
};

}  // namespace

std::unique_ptr<Finder> make_tree_finder(const Call& call, const Points& points,
                                         std::span<const std::int32_t> distinct) {
  const Device device = call.device();
  if (points.columns() <= 2)
    return std::make_unique<TreeFinder<2>>(device, plant<2>(device, points, distinct));
  return std::make_unique<TreeFinder<4>>(device, plant<4>(device, points, distinct));
}

}  // namespace trivet::kernels
