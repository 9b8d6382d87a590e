#include "plugins/lib/search/tree/point_tree.hpp"

#include "plugins/lib/distance/row_reader.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kSitesPerTask = 1 << 14;

template <std::size_t kWidth>
void place(const Points& points, std::span<KdEntry<double, kWidth>> entries) {
  const Index columns = points.columns();
  with_reader(points, [&](auto read) {
    for (auto& entry : entries) {
      const auto* row = read(entry.row);
      for (Index c = 0; c < Index{kWidth}; ++c) entry.at[c] = c < columns ? row[c] : 0;
    }
  });
}

// Every rank places all the sites itself, which costs no more than receiving them.
template <std::size_t kWidth>
PointTree<kWidth> build_point_tree(const Call& call, const Points& points) {
  PointTree<kWidth> tree{build_site_tree<double, kWidth>(call, points, kTreeLeafSites,
                                                         [&](auto entries) { place(points, entries); })};
  tree.sites = Buffer<KdEntry<double, kWidth>>(tree.rows.size());
  call.device().for_ranges(tree.sites.size(), kSitesPerTask, [&](Range range, int /*worker*/) {
    for (Index site = range.begin; site < range.end; ++site) tree.sites[site].row = tree.rows[site];
    place(points, tree.sites.span().subspan(range.begin, range.size()));
  });
  return tree;
}

template <std::size_t kWidth>
class TreeWalker final : public SiteWalker {
 public:
  explicit TreeWalker(PointTree<kWidth> tree) : tree_(std::move(tree)) {}

  [[nodiscard]] const SiteSet& sites() const override { return tree_; }
  [[nodiscard]] Index most_queries_in_packet() const override { return kPacketQueries; }

  // Rows in the same corner of a leaf get the same site, which keeps them together in a vector.
  void locate(const Points& queries, Index first, std::span<std::int32_t> sites) const override {
    const Index columns = queries.columns();
    std::vector<KdEntry<double, kWidth>> placed(sites.size());
    for (Index i = 0; i < std::ssize(sites); ++i) placed[i].row = static_cast<std::int32_t>(first + i);
    place(queries, std::span(placed));
    find_leaves(
        &tree_.tree[0], [&](Index i, Index axis) { return placed[i].at[axis]; }, sites);
    for (Index i = 0; i < std::ssize(sites); ++i) {
      if (constexpr Index kAhead = 16; i + kAhead < std::ssize(sites))
        __builtin_prefetch(&tree_.boxes[sites[i + kAhead]]);
      const KdBox<double, kWidth>& box = tree_.boxes[sites[i]];
      std::int32_t corner = 0;
      for (Index c = 0; c < columns; ++c)
        corner = 2 * corner + (2 * placed[i].at[c] > box.low[c] + box.high[c]);
      const KdNode& leaf = tree_.tree[sites[i]];
      sites[i] = leaf.begin + ((corner * leaf.size()) >> columns);
    }
  }

  void walk(const Packet& packet, Collector& collector) const override {
    walk_tree(tree_, packet, collector);
  }

 private:
  // Enough to hide the cost of a task, and few enough that their results stay in cache.
  static constexpr Index kPacketQueries = 512;

  PointTree<kWidth> tree_;
};

}  // namespace

std::unique_ptr<SiteWalker> make_tree_walker(const Call& call, const Points& points) {
  if (points.columns() <= 2) return std::make_unique<TreeWalker<2>>(build_point_tree<2>(call, points));
  return std::make_unique<TreeWalker<4>>(build_point_tree<4>(call, points));
}

}  // namespace trivet::kernels
