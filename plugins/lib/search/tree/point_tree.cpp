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

// The walk in lanes starts from a query's own leaf, and so is quicker where few leaves will do, or few
// queries share the way down. It also tests levels in SIMD.
bool suits_lanes(const Packet& packet, const Collector& collector) {
  constexpr Index kMostQueries = 16;
  const Index most_neighbors = packet.points->columns() <= 2 ? 8 : 4;
  const SiteFilter tests = packet.filter != nullptr ? packet.filter->tests() : SiteFilter();
  if (tests.levels != nullptr || tests.excluded_begin != nullptr) return true;
  return !tests.needs_summaries() && (collector.wanted() <= most_neighbors || packet.size() <= kMostQueries);
}

template <std::size_t kWidth>
class PointTree final : public SiteTree<double, kWidth> {
 public:
  PointTree(const Call& call, const Points& points) {
    this->grow(call, points, kHasLanes ? kLaneLeafSites : kTreeLeafSites,
               [&](auto entries) { place(points, entries); });
    copy_columns(call.device(), points);
    lowest_rows_ = Buffer<std::int32_t>(this->tree.size());
    this->tree.for_each_upward(call.device(), [&](Index at) {
      const KdNode& node = this->tree[at];
      lowest_rows_[at] = node.is_leaf() ? std::ranges::min(this->rows.span().subspan(node.begin, node.size()))
                                        : std::min(lowest_rows_[node.low], lowest_rows_[node.low + 1]);
    });
  }

  [[nodiscard]] Index most_queries_in_packet() const override { return kTreePacketQueries; }
  void locate(const Points& queries, Index first, std::span<std::int32_t> found) const override;

  void walk(const Packet& packet, Collector& collector) const override {
    (kHasLanes && suits_lanes(packet, collector) ? walk_in_lanes : walk_as_packet)(
        view(), packet, dynamic_cast<NearestCollector&>(collector));
  }

  [[nodiscard]] PointTreeView view() const {
    static_assert(sizeof(this->boxes[0]) == 2 * kWidth * sizeof(double));
    const auto* boxes = reinterpret_cast<const double*>(this->boxes.data());
    return {this->tree, this->rows.span(), lowest_rows_.data(), cells_.data(), stride_, boxes, kWidth};
  }

 private:
  static constexpr bool kHasLanes = kWidth <= kMostLaneColumns;

  // Every rank copies all the sites itself, which costs no more than receiving them.
  void copy_columns(const Device& device, const Points& points) {
    constexpr Index kLineCells = 8;
    constexpr Index kRowsAhead = 24;
    const Index sites = this->rows.size();
    const Index columns = kHasLanes ? Index{kWidth} : points.columns();
    // An odd number of cache lines apart, the columns do not contend for one set of the cache.
    stride_ = ((sites / kLineCells + 2) | 1) * kLineCells;
    cells_ = Buffer<double>(stride_ * columns);
    device.for_ranges(stride_, kSitesPerTask, [&](Range range, int /*worker*/) {
      with_reader(points, [&](auto read) {
        for (Index site = range.begin; site < range.end; ++site) {
          if (site + kRowsAhead < sites) prefetch_row(points, this->rows[site + kRowsAhead]);
          const auto* row = read(this->rows[std::min(site, sites - 1)]);
          for (Index c = 0; c < columns; ++c) cells_[c * stride_ + site] = c < points.columns() ? row[c] : 0;
        }
      });
    });
  }

  Buffer<std::int32_t> lowest_rows_;
  Index stride_ = 0;
  Buffer<double> cells_;
};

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

}  // namespace

PointTreeView view_of(const SiteWalker& walker) {
  if (const auto* tree = dynamic_cast<const PointTree<2>*>(&walker)) return tree->view();
  if (const auto* tree = dynamic_cast<const PointTree<4>*>(&walker)) return tree->view();
  return dynamic_cast<const PointTree<kMostTreeColumns>&>(walker).view();
}

std::unique_ptr<SiteWalker> make_tree_walker(const Call& call, const Points& points) {
  if (points.columns() <= 2) return std::make_unique<PointTree<2>>(call, points);
  if (points.columns() <= 4) return std::make_unique<PointTree<4>>(call, points);
  return std::make_unique<PointTree<kMostTreeColumns>>(call, points);
}

}  // namespace trivet::kernels
