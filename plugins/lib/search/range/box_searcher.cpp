// Searches a kd-tree within a radius, with a group of nearby queries at a time. The group's box skips most
// nodes for all of them at once. A sum takes the weight of a node whose box lies in a query's ball, and so
// costs only the leaves on the ball's surface.
#include <atomic>

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/search/range/box_tree.hpp"

namespace trivet::kernels {
namespace {

// About a leaf's worth. More would share the descent, but spread over more leaves.
constexpr Index kGroupQueries = 32;
constexpr Index kTaskQueries = 32 * kGroupQueries;

// The queries that go through the tree together.
class Group {
 public:
  Group(const BoxTree& tree, double limit)
      : tree_(tree),
        limit_(limit),
        balls_{{cells_.data(), kGroupQueries, 0}, tree.columns(), tree.total_within(limit)} {}

  Group(const Group&) = delete;  // its balls point into it
  Group& operator=(const Group&) = delete;

  [[nodiscard]] const Balls& balls() const { return balls_; }

  // cell(i, column) describes the queries, and `home` is a site near them.
  template <class Cell>
  void load(Index count, std::int32_t home, const Cell& cell) {
    balls_.centres.size = count;
    home_ = home;
    for (Index c = 0; c < tree_.columns(); ++c) {
      double low = kInfinity;
      double high = -kInfinity;
      for (Index i = 0; i < count; ++i) {
        const double at = cells_[c * kGroupQueries + i] = cell(i, c);
        low = std::min(low, at);
        high = std::max(high, at);
      }
      low_[c] = low;
      high_[c] = high;
    }
  }

  // A Taker has take_leaf(leaf, queries), and may have take_whole(node, queries). Both return the queries
  // that want no more.
  template <class Taker>
  void walk(Taker& taker) {
    wanting_ = first_points(balls_.centres.size);
    visit(0, wanting_, taker);
  }

 private:
  template <class Taker>
  void visit(Index at, Mask queries, Taker& taker) {
    const BoxKernels& kernels = tree_.kernels();
    const KdNode& node = tree_.nodes()[at];
    const bool is_above_home = !node.is_leaf() && home_ >= node.begin && home_ < node.end;
    if (!is_above_home) queries = kernels.reaching(balls_, queries, tree_.box(at));
    if constexpr (requires { taker.take_whole(at, queries); }) {
      if (queries != 0 && tree_.diagonal(at) <= 2 * limit_) {
        const Mask covering = kernels.covering(balls_, queries, tree_.box(at));
        wanting_ &= ~taker.take_whole(at, covering);
        queries &= ~covering;
      }
    }
    if (queries == 0) return;
    if (node.is_leaf()) {
      wanting_ &= ~taker.take_leaf(node, queries);
      return;
    }
    const std::array gaps = tree_.gaps({low_.data(), high_.data()}, node);
    const Index nearer = gaps[0] != gaps[1] ? gaps[1] < gaps[0] : home_ >= tree_.nodes()[node.low].end;
    if (gaps[nearer] <= balls_.total) visit(node.low + nearer, queries, taker);
    queries &= wanting_;
    if (queries != 0 && gaps[1 - nearer] <= balls_.total) visit(node.low + 1 - nearer, queries, taker);
  }

  const BoxTree& tree_;
  double limit_;
  std::array<double, kMostTreeColumns * kGroupQueries + kBlockPadding> cells_{};
  std::array<double, kMostTreeColumns> low_{};  // the corners of the box around them
  std::array<double, kMostTreeColumns> high_{};
  Balls balls_;
  std::int32_t home_ = 0;
  Mask wanting_ = 0;
};

struct TreeWeights {
  template <class WeightOf>
  TreeWeights(const Device& device, const KdTree& tree, const WeightOf& weight_of)
      : of_sites(tree[0].end + kBlockPadding), of_nodes(tree.size()) {
    std::fill_n(&of_sites[tree[0].end], kBlockPadding, 0);
    tree.for_each_upward(device, [&](Index at) {
      const KdNode& node = tree[at];
      double sum = node.is_leaf() ? 0 : of_nodes[node.low] + of_nodes[node.low + 1];
      for (std::int32_t site = node.begin; node.is_leaf() && site < node.end; ++site)
        sum += of_sites[site] = weight_of(site);
      of_nodes[at] = sum;
    });
  }

  Buffer<double> of_sites;
  Buffer<double> of_nodes;
};

struct WeightTaker {
  Mask take_leaf(const KdNode& leaf, Mask queries) {
    return tree.kernels().weigh(balls, queries, tree.block(leaf), &weights.of_sites[leaf.begin], sums.data(),
                                cap);
  }
  Mask take_whole(Index node, Mask queries) {
    Mask full = 0;
    for_each_point(queries, [&](int i) { full |= Mask{(sums[i] += weights.of_nodes[node]) >= cap} << i; });
    return full;
  }

  const BoxTree& tree;
  const Balls& balls;
  const TreeWeights& weights;
  double cap;
  std::array<double, kGroupQueries> sums{};
};

// A worker's lists, and what it measures them with.
struct Lists {
  BlockPairs pairs;
  std::array<std::vector<Neighbor>, kGroupQueries> found;
};

struct RowTaker {
  Mask take_leaf(const KdNode& leaf, Mask queries) {
    tree.kernels().measure(balls, queries, tree.block(leaf), lists.pairs);
    const std::int32_t* rows = &sites.walker.rows[leaf.begin];
    const bool has_copies = weights.of_nodes[&leaf - &tree.nodes()[0]] > leaf.size();
    const Norm norm = tree.norm();
    Mask full = 0;
    for_each_point(queries, [&](int i) {
      std::vector<Neighbor>& list = lists.found[i];
      for_each_point(lists.pairs.inside[i], [&](int j) {
        const std::int32_t site = leaf.begin + j;
        list.push_back(Neighbor::at(reduced_from_total(norm, lists.pairs.totals[i][j]), rows[j], site));
        if (has_copies && sites.copies.size(site) > 1) sites.copies.append_others(list, cap);
      });
      full |= Mask{std::ssize(list) >= cap} << i;
    });
    return full;
  }

  const BoxTree& tree;
  const Balls& balls;
  const IndexedSites& sites;
  const TreeWeights& weights;  // the numbers of rows
  Index cap;
  Lists& lists;
};

class BoxSearcher final : public RangeSearcher {
 public:
  BoxSearcher(const Call& call, const IndexedSites& sites) : sites_(sites), tree_(call.device(), sites) {}

  void list_rows(const Call& call, const RangeSearch& search, const FoundVisitor& visit) const override {
    const TreeWeights sizes = site_sizes(call);
    std::vector<std::unique_ptr<Lists>> lists(call.device().workers());
    for_each_group(call, search, [&](Group& group, std::span<const KeyedItem> queries, int worker) {
      if (lists[worker] == nullptr) lists[worker] = std::make_unique<Lists>();
      RowTaker taker{tree_, group.balls(), sites_, sizes, search.cap, *lists[worker]};
      group.walk(taker);
      for (std::size_t i = 0; i < queries.size(); ++i) {
        std::vector<Neighbor>& list = taker.lists.found[i];
        visit(queries[i].item, std::span(list).first(std::min(std::ssize(list), search.cap)), worker);
        list.clear();
      }
    });
  }

  void count_rows(const Call& call, const RangeSearch& search, std::span<Index> counts) const override {
    const TreeWeights sizes = site_sizes(call);
    for_each_group(call, search, [&](Group& group, std::span<const KeyedItem> queries, int /*worker*/) {
      WeightTaker taker{tree_, group.balls(), sizes, static_cast<double>(search.cap)};
      group.walk(taker);
      for (std::size_t i = 0; i < queries.size(); ++i)
        counts[queries[i].item - search.range.begin] =
            std::min(search.cap, static_cast<Index>(taker.sums[i]));
    });
  }

  void weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const override {
    const TreeWeights weights(call.device(), tree_.nodes(), [&](Index site) { return search.weights[site]; });
    in_groups(call, search.stage, std::ssize(search.sites), search.limit,
              [&](Group& group, Range places, int /*worker*/) {
                const auto sites = search.sites.subspan(places.begin, places.size());
                group.load(places.size(), sites[sites.size() / 2],
                           [&](Index i, Index c) { return tree_.cell(sites[i], c); });
                WeightTaker taker{tree_, group.balls(), weights, search.cap};
                group.walk(taker);
                std::copy_n(taker.sums.begin(), places.size(), &totals[places.begin]);
              });
  }

  void join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const override {
    join_boxes(call, tree_, search, sets);
  }

 private:
  [[nodiscard]] TreeWeights site_sizes(const Call& call) const {
    return {call.device(), tree_.nodes(), [&](std::int32_t site) { return sites_.copies.size(site); }};
  }

  // Calls task(group, places, worker) for runs of the `count` queries, in parallel. It is to load the group.
  template <class Task>
  void in_groups(const Call& call, const Stage& stage, Index count, double limit, const Task& task) const {
    std::atomic<Index> done = 0;
    const Index grain = std::min(kTaskQueries, (count / kTaskQueries + 1) * kGroupQueries);
    call.device().for_ranges(count, grain, [&](Range range, int worker) {
      Group group(tree_, limit);
      for (Index first = range.begin; first < range.end; first += kGroupQueries)
        task(group, Range{first, std::min(first + kGroupQueries, range.end)}, worker);
      stage.report(call, done += range.size());
    });
  }

  // Calls task(group, its queries, worker), with the group loaded.
  template <class Task>
  void for_each_group(const Call& call, const RangeSearch& search, const Task& task) const {
    const Buffer<KeyedItem> order = sites_.order(call, search);
    in_groups(call, search.stage, order.size(), search.limit, [&](Group& group, Range places, int worker) {
      const auto queries = order.span().subspan(places.begin, places.size());
      group.load(places.size(), static_cast<std::int32_t>(queries[queries.size() / 2].key),
                 [&](Index i, Index c) {
                   return search.queries != nullptr ? (*search.queries)(queries[i].item, c)
                                                    : tree_.cell(queries[i].key, c);
                 });
      task(group, queries, worker);
    });
  }

  IndexedSites sites_;
  BoxTree tree_;
};

}  // namespace

std::unique_ptr<RangeSearcher> make_box_searcher(const Call& call, const IndexedSites& sites) {
  return std::make_unique<BoxSearcher>(call, sites);
}

}  // namespace trivet::kernels
