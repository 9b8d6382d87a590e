// The connected components of the pairs within a radius, by a dual walk of the kd-tree (Gray and Moore 2000).
//
// Each node is settled from its two children, by linking those. A node whose members are all in one set is
// whole, as is any whose diagonal is within the radius, like a cell of Gunawan's grid (2013). Two whole nodes
// of one set are skipped, so a link between dense nodes ends at its first pair, however large the radius.
#include <atomic>

#include "plugins/lib/search/range/box_tree.hpp"
#include "plugins/lib/search/ranks/shared_joins.hpp"

namespace trivet::kernels {
namespace {

// Of a node's members.
struct Summary {
  static constexpr std::int32_t kMixed = -1;

  Mask members;        // in a leaf, which; above, 0 only if it has none
  std::int32_t whole;  // one of them, if all are known to be in its set
};

class BoxJoin {
 public:
  BoxJoin(const BoxTree& tree, const JoinSearch& search, DisjointSets& sets, Buffer<Summary>& summaries)
      : tree_(tree),
        nodes_(tree.nodes()),
        search_(search),
        total_(tree.total_within(search.limit)),
        sets_(sets),
        summaries_(summaries) {}

  // Finds the components within a subtree whose sites are still apart. No other worker may touch them.
  void settle(Index at) {
    const KdNode& node = nodes_[at];
    if (summaries_[at].members == 0) return;
    if (tree_.diagonal(at) <= search_.limit) {
      std::int32_t lowest = Summary::kMixed;
      join_all(at, lowest);
    } else if (node.is_leaf()) {
      settle_leaf(at);
    } else {
      settle(node.low);
      settle(node.low + 1);
      link(node.low, node.low + 1);
      summarise(at);
    }
  }

  // Links a subtree to all sites that follow it, below node `at` of the top; the nearest first.
  void link_to_later(Index subtree, Index at) {
    const KdNode& node = nodes_[at];
    if (node.size() == nodes_[subtree].size()) return;
    const bool is_low = nodes_[subtree].begin < nodes_[node.low].end;
    link_to_later(subtree, node.low + (is_low ? 0 : 1));
    if (is_low) link(subtree, node.low + 1);
  }

  // From its sites' sets, or its children's summaries.
  void summarise(Index at) {
    const KdNode& node = nodes_[at];
    if (!node.is_leaf()) {
      const Summary low = summaries_[node.low];
      const Summary high = summaries_[node.low + 1];
      summaries_[at] = low.members == 0 ? high : low;
      if (low.members != 0 && high.members != 0 && !are_joined(low, high))
        summaries_[at].whole = Summary::kMixed;
      return;
    }
    Summary& summary = summaries_[at];
    if (summary.members == 0 || summary.whole != Summary::kMixed) return;
    const std::int32_t root = sets_.root(node.begin + std::countr_zero(summary.members));
    bool is_whole = true;
    for_each_point(summary.members,
                   [&](int i) { is_whole = is_whole && sets_.root(node.begin + i) == root; });
    if (is_whole) summary.whole = root;
  }

 private:
  [[nodiscard]] Balls balls_of(const KdNode& leaf) const {
    return {tree_.block(leaf), tree_.columns(), total_};
  }

  bool are_joined(const Summary& a, const Summary& b) {
    return a.whole != Summary::kMixed && b.whole != Summary::kMixed &&
           sets_.root(a.whole) == sets_.root(b.whole);
  }

  // Hangs all members under the lowest, which the first one that it meets becomes.
  void join_all(Index at, std::int32_t& lowest) {
    const KdNode& node = nodes_[at];
    Summary& summary = summaries_[at];
    if (summary.members == 0) return;
    if (node.is_leaf()) {
      if (lowest == Summary::kMixed) lowest = node.begin + std::countr_zero(summary.members);
      for_each_point(summary.members, [&](int i) { sets_.attach(node.begin + i, lowest); });
    } else {
      join_all(node.low, lowest);
      join_all(node.low + 1, lowest);
    }
    summary.whole = lowest;
  }

  // A breadth-first search on masks, which ends as soon as it has reached every member.
  void settle_leaf(Index at) {
    const KdNode& leaf = nodes_[at];
    Summary& summary = summaries_[at];
    for (Mask left = summary.members; left != 0;) {
      const std::int32_t lowest = leaf.begin + std::countr_zero(left);
      Mask reached = left & -left;
      for (Mask newest = reached; newest != 0 && reached != left; reached |= newest) {
        tree_.kernels().measure(balls_of(leaf), newest, tree_.block(leaf), pairs_);
        for_each_point(std::exchange(newest, 0),
                       [&](int i) { newest |= pairs_.inside[i] & left & ~reached; });
      }
      for_each_point(reached, [&](int i) { sets_.attach(leaf.begin + i, lowest); });
      if (reached == summary.members) summary.whole = lowest;
      left &= ~reached;
    }
  }

  // Joins the pairs between two nodes that share no site.
  void link(Index a, Index b) {
    if (summaries_[a].members == 0 || summaries_[b].members == 0 || are_joined(summaries_[a], summaries_[b]))
      return;
    if (nodes_[a].is_leaf() && nodes_[b].is_leaf()) return link_leaves(a, b);
    if (nodes_[a].is_leaf() || (!nodes_[b].is_leaf() && tree_.diagonal(b) > tree_.diagonal(a)))
      std::swap(a, b);
    const Index low = nodes_[a].low;
    const std::array gaps = tree_.gaps(tree_.box(b), nodes_[a]);
    const Index nearer = gaps[1] < gaps[0] ? 1 : 0;
    if (gaps[nearer] <= total_) link(low + nearer, b);
    if (gaps[1 - nearer] <= total_) link(low + 1 - nearer, b);
  }

  void link_leaves(Index a, Index b) {
    if (summaries_[b].whole == Summary::kMixed) std::swap(a, b);
    const KdNode& from = nodes_[a];
    const KdNode& to = nodes_[b];
    const Balls balls = balls_of(from);
    const Mask near = tree_.kernels().reaching(balls, summaries_[a].members, tree_.box(b));
    if (near == 0) return;
    tree_.kernels().measure(balls, near, tree_.block(to), pairs_);
    for (Mask left = near; left != 0; left &= left - 1) {
      const int i = std::countr_zero(left);
      Mask found = pairs_.inside[i] & summaries_[b].members;
      if (summaries_[b].whole != Summary::kMixed) found &= -found;
      for_each_point(found, [&](int j) { sets_.join_by_index(from.begin + i, to.begin + j); });
      if (found != 0 && summaries_[a].whole != Summary::kMixed) return;
    }
  }

  const BoxTree& tree_;
  const KdTree& nodes_;
  const JoinSearch& search_;
  double total_;
  DisjointSets& sets_;
  Buffer<Summary>& summaries_;
  BlockPairs pairs_;
};

Buffer<Summary> find_members(const Device& device, const KdTree& nodes, std::span<const char> members) {
  Buffer<Summary> summaries(nodes.size());
  nodes.for_each_upward(device, [&](Index at) {
    const KdNode& node = nodes[at];
    Mask found = node.is_leaf() ? 0 : summaries[node.low].members | summaries[node.low + 1].members;
    for (Index i = 0; node.is_leaf() && i < node.size(); ++i)
      found |= Mask{members[node.begin + i] != 0} << i;
    summaries[at] = {found, Summary::kMixed};
  });
  return summaries;
}

}  // namespace

// Workers and ranks divide the subtrees: first to settle them, and then to link each to those after it.
void join_boxes(const Call& call, const BoxTree& tree, const JoinSearch& search, DisjointSets& sets) {
  const KdTree& nodes = tree.nodes();
  const Index subtrees = std::ssize(nodes.subtree_starts) - 1;
  Buffer<Summary> summaries = find_members(call.device(), nodes, search.members);
  std::atomic<Index> done = 0;
  const auto for_each_subtree = [&](const auto& join) {
    join_on_all_ranks(call, sets, std::ssize(search.members), subtrees, [&](Index subtree) {
      BoxJoin worker(tree, search, sets, summaries);
      join(worker, nodes.subtree_starts[subtree]);
      Stage{search.stage, 0, 2 * subtrees}.report(call, done += call.communicator().ranks());
    });
  };
  for_each_subtree([](BoxJoin& worker, Index root) { worker.settle(root); });
  BoxJoin shared(tree, search, sets, summaries);
  nodes.for_each_upward(call.device(), [&](Index node) { shared.summarise(node); });
  for_each_subtree([](BoxJoin& worker, Index root) { worker.link_to_later(root, 0); });
}

}  // namespace trivet::kernels
