#include "plugins/kernels/kd_tree.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/kernels/sketch.hpp"

namespace trivet::kernels {
namespace {

// A subtree of this many entries is one task, and stays in a core's cache.
constexpr std::int32_t kSubtreeEntries = 1 << 14;
// Above this depth there are too few nodes to give each worker its own.
constexpr int kSharedDepth = 2;
// Cuts at the mean can be very uneven, as on 1, 2, 4, 8...; below this depth nodes are halved.
constexpr int kMostUnevenDepth = 48;
constexpr Index kLeastSample = 16;
constexpr Index kMostSample = 128;
// An entry this many deviations out would coarsen everything that is scaled to its leaf.
constexpr Index kOutlierDeviations = 8;

struct Spread {
  std::int32_t axis;
  double mean;
  double variance;
};

// Along the axis on which `samples` of the entries vary most.
template <class T, std::size_t kWidth>
Spread widest_spread(std::span<KdEntry<T, kWidth>> entries, Index samples) {
  const std::array<T, kWidth> origin = entries[0].at;
  std::array<T, kWidth> sums{};
  std::array<T, kWidth> squares{};
  const Index step = std::ssize(entries) / samples;
  constexpr std::uint32_t kGoldenShare = 0x9e3779b9;  // keeps the sample out of step with periodic rows
  for (Index i = 0; i < samples; ++i) {
    const Index jitter = (static_cast<std::uint32_t>(i * kGoldenShare) * step) >> 32;
    const std::array<T, kWidth>& at = entries[i * step + jitter].at;
    for (std::size_t a = 0; a < kWidth; ++a) {
      sums[a] += at[a] - origin[a];
      squares[a] += (at[a] - origin[a]) * (at[a] - origin[a]);
    }
  }
  const T share = 1 / static_cast<T>(samples);
  for (std::size_t a = 0; a < kWidth; ++a) squares[a] -= sums[a] * share * sums[a];
  std::int32_t axis = 0;
  for (std::size_t a = 1; a < kWidth; ++a)
    axis = squares[a] > squares[axis] ? static_cast<std::int32_t>(a) : axis;
  return {axis, static_cast<double>(origin[axis] + sums[axis] * share),
          static_cast<double>(squares[axis] * share)};
}

// A cut's `count` entries go to the low child; none means no cut.
struct Cut {
  std::int32_t axis = 0;
  double at = 0;
  Index count = 0;
};

// Returns how many lie below the cut. No branch depends on the entries, since each would be a coin toss.
template <class T, std::size_t kWidth>
Index part_at(std::span<KdEntry<T, kWidth>> entries, std::int32_t axis, T cut) {
  Index low = 0;
  for (auto& entry : entries) {
    const bool is_low = entry.at[axis] < cut;
    std::swap(entry, entries[low]);
    low += is_low;
  }
  return low;
}

// Each piece is partitioned alone. Then the high entries before the boundary change places with the low ones
// after it.
template <class T, std::size_t kWidth>
Index part_at(const Device& device, std::span<KdEntry<T, kWidth>> entries, std::int32_t axis, T cut) {
  const Index pieces = (std::ssize(entries) + kSubtreeEntries - 1) / kSubtreeEntries;
  std::vector<Range> lows(pieces);
  std::vector<Range> highs(pieces);
  device.for_ranges(std::ssize(entries), kSubtreeEntries, [&](Range piece, int /*worker*/) {
    const Index middle = piece.begin + part_at(entries.subspan(piece.begin, piece.size()), axis, cut);
    lows[piece.begin / kSubtreeEntries] = {piece.begin, middle};
    highs[piece.begin / kSubtreeEntries] = {middle, piece.end};
  });
  Index boundary = 0;
  for (const Range& low : lows) boundary += low.size();
  std::vector<std::pair<Range, Index>> swaps;  // high entries, and where they go
  auto low = lows.rbegin();
  for (Range high : highs) {
    for (high.end = std::min(high.end, boundary); high.size() > 0;) {
      while (low->size() == 0) ++low;
      const Index count = std::min(high.size(), low->size());
      low->end -= count;
      swaps.push_back({{high.begin, high.begin + count}, low->end});
      high.begin += count;
    }
  }
  device.for_each(std::ssize(swaps), [&](Index i, int /*worker*/) {
    const auto& [high, place] = swaps[i];
    std::swap_ranges(entries.begin() + high.begin, entries.begin() + high.end, entries.begin() + place);
  });
  return boundary;
}

// With a device, all its workers share the cut.
template <class T, std::size_t kWidth>
Cut cut_at(std::span<KdEntry<T, kWidth>> entries, std::int32_t axis, double at,
           const Device* device = nullptr) {
  const auto cut = static_cast<T>(at);
  const Index low = device != nullptr ? part_at(*device, entries, axis, cut) : part_at(entries, axis, cut);
  return {axis, cut, low < std::ssize(entries) ? low : 0};
}

template <class T, std::size_t kWidth>
Cut cut_after(std::span<KdEntry<T, kWidth>> entries, std::int32_t axis, Index count) {
  std::nth_element(entries.begin(), entries.begin() + count, entries.end(),
                   [axis](const auto& a, const auto& b) { return a.at[axis] < b.at[axis]; });
  return {axis, entries[count].at[axis], count};
}

template <class T, std::size_t kWidth>
Cut cut_off_outliers(std::span<KdEntry<T, kWidth>> entries) {
  // Among m values, none lies more than sqrt(m) deviations out.
  if (std::ssize(entries) <= kOutlierDeviations * kOutlierDeviations) return {};
  const Spread spread = widest_spread(entries, std::ssize(entries));
  double farthest = 0;
  for (const auto& entry : entries) {
    const double offset = entry.at[spread.axis] - spread.mean;
    if (std::abs(offset) > std::abs(farthest)) farthest = offset;
  }
  if (farthest * farthest <= kOutlierDeviations * kOutlierDeviations * spread.variance) return {};
  return cut_at(entries, spread.axis, spread.mean + farthest / 2);
}

template <class T, std::size_t kWidth>
Cut cut_node(std::span<KdEntry<T, kWidth>> all, const KdNode& node, KdRule rule, int depth,
             const Device* device = nullptr) {
  const auto entries = all.subspan(node.begin, node.size());
  const Index size = node.size();
  const bool at_mean = !rule.full_leaves && depth < kMostUnevenDepth;
  if (size <= rule.leaf_size) return at_mean ? cut_off_outliers(entries) : Cut{};
  const Spread spread =
      widest_spread(entries, std::min(size, std::clamp(size / 8, kLeastSample, kMostSample)));
  if (at_mean) {
    if (const Cut cut = cut_at(entries, spread.axis, spread.mean, device); cut.count > 0) return cut;
  }
  const Index leaves = (size + rule.leaf_size - 1) / rule.leaf_size;
  return cut_after(entries, spread.axis, leaves / 2 * rule.leaf_size);
}

void add_children(std::vector<KdNode>& nodes, Index parent, const Cut& cut) {
  const KdNode old = nodes[parent];
  const auto middle = static_cast<std::int32_t>(old.begin + cut.count);
  nodes[parent] = {old.begin, old.end, static_cast<std::int32_t>(nodes.size()), cut.axis, cut.at};
  nodes.push_back({.begin = old.begin, .end = middle});
  nodes.push_back({.begin = middle, .end = old.end});
}

template <class T, std::size_t kWidth>
void grow(std::span<KdEntry<T, kWidth>> entries, std::vector<KdNode>& nodes, Index node, KdRule rule,
          int depth) {
  const Cut cut = cut_node(entries, nodes[node], rule, depth);
  if (cut.count == 0) return;
  add_children(nodes, node, cut);
  grow(entries, nodes, nodes[node].low, rule, depth + 1);
  grow(entries, nodes, nodes[node].low + 1, rule, depth + 1);
}

}  // namespace

// The large nodes are cut level by level, side by side; then each small one grows its subtree alone.
template <class T, std::size_t kWidth>
KdTree::KdTree(const Device& device, std::span<KdEntry<T, kWidth>> entries, KdRule rule) {
  std::vector<KdNode> top{{.begin = 0, .end = static_cast<std::int32_t>(entries.size())}};
  std::vector<std::int32_t> roots;
  std::vector<int> root_depths;
  std::int32_t sorted = 0;
  for (int depth = 0; sorted < std::ssize(top); ++depth) {
    std::vector<std::int32_t> large;
    for (; sorted < std::ssize(top); ++sorted) {
      (top[sorted].size() > std::max(kSubtreeEntries, rule.leaf_size) ? large : roots).push_back(sorted);
    }
    root_depths.resize(roots.size(), depth);
    std::vector<Cut> cuts(large.size());
    if (depth < kSharedDepth && !rule.full_leaves) {
      for (std::size_t i = 0; i < large.size(); ++i)
        cuts[i] = cut_node(entries, top[large[i]], rule, depth, &device);
    } else {
      device.for_each(std::ssize(large), [&](Index i, int /*worker*/) {
        cuts[i] = cut_node(entries, top[large[i]], rule, depth);
      });
    }
    for (std::size_t i = 0; i < large.size(); ++i) add_children(top, large[i], cuts[i]);
  }
  std::vector<std::vector<KdNode>> subtrees(roots.size());
  device.for_each(std::ssize(roots), [&](Index i, int /*worker*/) {
    std::vector<KdNode> nodes{top[roots[i]]};
    grow(entries, nodes, 0, rule, root_depths[i]);
    subtrees[i] = std::move(nodes);
  });
  join(device, top, roots, subtrees);
}

void KdTree::join(const Device& device, std::span<const KdNode> top, std::span<const std::int32_t> roots,
                  std::span<const std::vector<KdNode>> subtrees) {
  subtree_starts_ = {std::ssize(top)};
  for (const auto& subtree : subtrees)
    subtree_starts_.push_back(subtree_starts_.back() + std::ssize(subtree) - 1);
  nodes_ = Buffer<KdNode>(subtree_starts_.back());
  std::ranges::copy(top, nodes_.data());
  device.for_each(std::ssize(subtrees), [&](Index i, int /*worker*/) {
    const auto shift = static_cast<std::int32_t>(subtree_starts_[i] - 1);
    for (Index local = 0; local < std::ssize(subtrees[i]); ++local) {
      KdNode node = subtrees[i][local];
      if (!node.is_leaf()) node.low += shift;
      nodes_[local == 0 ? roots[i] : local + shift] = node;
    }
  });
}

template KdTree::KdTree(const Device&, std::span<KdEntry<double, 2>>, KdRule);
template KdTree::KdTree(const Device&, std::span<KdEntry<double, 4>>, KdRule);
template KdTree::KdTree(const Device&, std::span<KdEntry<float, kSketchWidth>>, KdRule);

}  // namespace trivet::kernels
