// A tree on a sample of the rows is the top of the whole, and its leaves are buckets. Equal rows fall into
// the same bucket, so all the rest is done bucket by bucket, in one core's cache.
#include "plugins/lib/search/tree/site_tree.hpp"

#include <bit>

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/base/random.hpp"
#include "plugins/lib/search/ranks/task_partition.hpp"
#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels {
namespace {

constexpr Index kCellsPerTask = 1 << 15;
constexpr Index kSamplePerBucket = 32;

// About the most rows in a bucket. There should be tasks for many cores, but no leaf should be the smaller.
Index bucket_size(const Points& points, Index leaf_size) {
  constexpr Index kWantedBuckets = 64;
  constexpr Index kLeastCells = 4096;  // fewer do not repay a task
  constexpr Index kCachedRows = 8192;
  const Index least = std::max(2 * leaf_size, kLeastCells / points.columns());
  return std::max(least, std::min(points.rows() / kWantedBuckets, kCachedRows));
}

// How much of each kind a bucket has, or all buckets before it.
struct Counts {
  Index sites = 0;
  Index nodes = 0;
  Index twins = 0;
};

template <class T, std::size_t kWidth>
class SiteTreeBuilder {
 public:
  SiteTreeBuilder(const Call& call, const Points& points, Index leaf_size, const Placer<T, kWidth>& place,
                  SiteTree<T, kWidth>& whole)
      : call_(call), points_(points), leaf_size_(leaf_size), place_(place), whole_(whole) {}

  void run() {
    grow_top();
    sort_into_buckets();
    const TaskPartition partition(call_, first_rows_);
    subtrees_.resize(leaves_.size());
    starts_.resize(leaves_.size() + 1);
    partition.for_each([&](Index bucket, int /*worker*/) { grow_subtree(bucket); });
    partition.complete(&starts_[1], std::identity());
    make_room();
    partition.for_each([&](Index bucket, int /*worker*/) { copy_subtree(bucket); });
    const auto first_node = [&](Index bucket) { return starts_[bucket].nodes; };
    partition.complete(whole_.tree.nodes.data(), first_node);
    partition.complete(whole_.boxes.data(), first_node);
    partition.complete(whole_.rows.data(), [&](Index bucket) { return starts_[bucket].sites; });
    partition.complete(whole_.twins.data(), [&](Index bucket) { return starts_[bucket].twins; });
    join_top();
  }

 private:
  using Entry = KdEntry<T, kWidth>;
  using Box = KdBox<T, kWidth>;

  // Its sites' rows take the place of the bucket's first rows.
  struct Subtree {
    std::vector<KdNode> nodes;
    std::vector<Box> boxes;
    std::vector<Twins> twins;
  };

  [[nodiscard]] Index rows_per_task() const { return kCellsPerTask / (points_.columns() + 8) + 16; }

  // No bucket is empty: it gets at least the rows of the sample that made it.
  void grow_top() {
    const Index rows = points_.rows();
    Buffer<Entry> sample(rows * kSamplePerBucket / bucket_size(points_, leaf_size_) + 1);
    Random random(0);
    for (Index i = 0; i < sample.size(); ++i) sample[i].row = static_cast<std::int32_t>(random.below(rows));
    call_.device().for_ranges(sample.size(), rows_per_task(), [&](Range range, int /*worker*/) {
      place_(sample.span().subspan(range.begin, range.size()));
    });
    top_ = grow_kd_tree(sample.span(), kSamplePerBucket, KdCuts::kOnlyAtMeans);
    for (std::int32_t node = 0; node < std::ssize(top_); ++node) {
      if (top_[node].is_leaf()) leaves_.push_back(node);
    }
    std::ranges::sort(leaves_, {}, [&](std::int32_t leaf) { return top_[leaf].begin; });
  }

  void sort_into_buckets() {
    std::vector<std::uint32_t> bucket_of(top_.size());
    for (std::uint32_t bucket = 0; bucket < leaves_.size(); ++bucket) bucket_of[leaves_[bucket]] = bucket;
    rows_ = Buffer<KeyedItem>(points_.rows());
    const Range mine = call_.communicator().share(rows_.size());
    call_.device().for_ranges(mine.size(), rows_per_task(), [&](Range range, int /*worker*/) {
      call_.check_stop();
      const auto first = static_cast<std::int32_t>(mine.begin + range.begin);
      const std::vector<std::int32_t> leaves = leaves_of(first, range.size());
      for (std::int32_t i = 0; i < range.size(); ++i) rows_[first + i] = {bucket_of[leaves[i]], first + i};
    });
    call_.communicator().complete(rows_.span());
    radix_sort(call_.device(), rows_, static_cast<int>(std::bit_width(leaves_.size() - 1)));
    for (std::uint32_t bucket = 0; bucket <= leaves_.size(); ++bucket) {
      const auto rows = rows_.span();
      first_rows_.push_back(std::ranges::lower_bound(rows, bucket, {}, &KeyedItem::key) - rows.begin());
    }
  }

  [[nodiscard]] std::vector<std::int32_t> leaves_of(std::int32_t first_row, Index count) const {
    std::vector<std::int32_t> leaves(count);
    if (top_.size() == 1) return leaves;
    Buffer<Entry> entries(count);
    for (std::int32_t i = 0; i < count; ++i) entries[i].row = first_row + i;
    place_(entries.span());
    find_leaves(
        top_.data(), [&](Index i, Index axis) { return entries[i].at[axis]; }, leaves);
    return leaves;
  }

  void grow_subtree(Index bucket) {
    Subtree& subtree = subtrees_[bucket];
    const std::span all(&rows_[first_rows_[bucket]], first_rows_[bucket + 1] - first_rows_[bucket]);
    hash_rows(points_, all);
    const std::span<KeyedItem> sites = merge_equal_rows(points_, all, subtree.twins);
    Buffer<Entry> entries(std::ssize(sites));
    for (Index i = 0; i < entries.size(); ++i) entries[i].row = sites[i].item;
    place_(entries.span());
    subtree.nodes = grow_kd_tree(entries.span(), leaf_size_, KdCuts::kAtMeans);
    for (Index i = 0; i < entries.size(); ++i) sites[i].item = entries[i].row;
    subtree.boxes.resize(subtree.nodes.size());
    for (Index at = std::ssize(subtree.nodes) - 1; at >= 0; --at) {
      const KdNode& node = subtree.nodes[at];
      subtree.boxes[at] = node.is_leaf() ? box_around(entries.span().subspan(node.begin, node.size()))
                                         : box_around(&subtree.boxes[node.low]);
    }
    starts_[bucket + 1] = {entries.size(), std::ssize(subtree.nodes), std::ssize(subtree.twins)};
  }

  static Box box_around(std::span<const Entry> entries) {
    Box box{entries[0].at, entries[0].at};
    for (const Entry& entry : entries) box.take_in({entry.at, entry.at});
    return box;
  }
  static Box box_around(const Box* two_children) {
    Box box = two_children[0];
    box.take_in(two_children[1]);
    return box;
  }

  // Turns each bucket's counts into those of all before it.
  void make_room() {
    Counts total{.nodes = std::ssize(top_)};
    for (Counts& counts : starts_) {
      counts = total = {total.sites + counts.sites, total.nodes + counts.nodes, total.twins + counts.twins};
      whole_.tree.subtree_starts.push_back(total.nodes);
      whole_.twin_starts.push_back(total.twins);
    }
    whole_.tree.nodes = Buffer<KdNode>(total.nodes);
    whole_.boxes = Buffer<Box>(total.nodes);
    whole_.rows = Buffer<std::int32_t>(total.sites);
    whole_.twins = Buffer<Twins>(total.twins);
  }

  void copy_subtree(Index bucket) {
    const Subtree subtree = std::move(subtrees_[bucket]);
    const Counts start = starts_[bucket];
    std::ranges::transform(subtree.nodes, &whole_.tree.nodes[start.nodes], [&](KdNode node) {
      node.begin += static_cast<std::int32_t>(start.sites);
      node.end += static_cast<std::int32_t>(start.sites);
      if (!node.is_leaf()) node.low += static_cast<std::int32_t>(start.nodes);
      return node;
    });
    std::ranges::copy(subtree.boxes, &whole_.boxes[start.nodes]);
    std::ranges::copy(subtree.twins, &whole_.twins[start.twins]);
    for (Index i = 0; i < subtree.nodes[0].size(); ++i)
      whole_.rows[start.sites + i] = rows_[first_rows_[bucket] + i].item;
  }

  // A copy of each subtree's root takes the place of its leaf in the top. No node leads to the original.
  void join_top() {
    Buffer<KdNode>& nodes = whole_.tree.nodes;
    for (std::size_t bucket = 0; bucket < leaves_.size(); ++bucket) {
      nodes[leaves_[bucket]] = nodes[starts_[bucket].nodes];
      whole_.boxes[leaves_[bucket]] = whole_.boxes[starts_[bucket].nodes];
    }
    for (Index at = std::ssize(top_) - 1; at >= 0; --at) {
      const KdNode& node = top_[at];
      if (node.is_leaf()) continue;
      nodes[at] = {nodes[node.low].begin, nodes[node.low + 1].end, node.low, node.axis, node.cut};
      whole_.boxes[at] = box_around(&whole_.boxes[node.low]);
    }
  }

  const Call& call_;
  const Points& points_;
  Index leaf_size_;
  const Placer<T, kWidth>& place_;
  SiteTree<T, kWidth>& whole_;
  std::vector<KdNode> top_;
  std::vector<std::int32_t> leaves_;  // of the top, from left to right: one for each bucket
  Buffer<KeyedItem> rows_;            // bucket after bucket
  std::vector<Index> first_rows_;     // where each bucket begins there, and where the last ends
  std::vector<Subtree> subtrees_;
  std::vector<Counts> starts_;
};

}  // namespace

template <class T, std::size_t kWidth>
void SiteTree<T, kWidth>::grow(const Call& call, const Points& points, Index leaf_size,
                               const Placer<T, kWidth>& place) {
  SiteTreeBuilder<T, kWidth>(call, points, leaf_size, place, *this).run();
}

template struct SiteTree<double, 2>;
template struct SiteTree<double, 4>;
template struct SiteTree<double, 6>;
template struct SiteTree<float, kSketchWidth>;

}  // namespace trivet::kernels
