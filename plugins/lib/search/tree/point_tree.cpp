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
std::unique_ptr<SiteWalker> make_point_tree(const Call& call, const Points& points) {
  auto tree = std::make_unique<PointTree<kWidth>>();
  tree->grow(call, points, kTreeLeafSites, [&](auto entries) { place(points, entries); });
  tree->sites = Buffer<KdEntry<double, kWidth>>(tree->rows.size());
  call.device().for_ranges(tree->sites.size(), kSitesPerTask, [&](Range range, int /*worker*/) {
    for (Index site = range.begin; site < range.end; ++site) tree->sites[site].row = tree->rows[site];
    place(points, tree->sites.span().subspan(range.begin, range.size()));
  });
  return tree;
}

}  // namespace

// Rows in the same corner of a leaf get the same site, which keeps them together in a vector.
template <std::size_t kWidth>
void PointTree<kWidth>::locate(const Points& queries, Index first, std::span<std::int32_t> found) const {
  const Index columns = queries.columns();
  std::vector<KdEntry<double, kWidth>> placed(found.size());
  for (Index i = 0; i < std::ssize(found); ++i) placed[i].row = static_cast<std::int32_t>(first + i);
  place(queries, std::span(placed));
  find_leaves(
      &this->tree[0], [&](Index i, Index axis) { return placed[i].at[axis]; }, found);
  for (Index i = 0; i < std::ssize(found); ++i) {
    if (constexpr Index kAhead = 16; i + kAhead < std::ssize(found))
      __builtin_prefetch(&this->boxes[found[i + kAhead]]);
    const KdBox<double, kWidth>& box = this->boxes[found[i]];
    std::int32_t corner = 0;
    for (Index c = 0; c < columns; ++c)
      corner = 2 * corner + (2 * placed[i].at[c] > box.low[c] + box.high[c]);
    const KdNode& leaf = this->tree[found[i]];
    found[i] = leaf.begin + ((corner * leaf.size()) >> columns);
  }
}

std::unique_ptr<SiteWalker> make_tree_walker(const Call& call, const Points& points) {
  return points.columns() <= 2 ? make_point_tree<2>(call, points) : make_point_tree<4>(call, points);
}

}  // namespace trivet::kernels
