#include "plugins/lib/sketch/kd_tree.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/lib/sketch/sketch.hpp"

namespace trivet::kernels {
namespace {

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

// No branch depends on the entries, since each would be a coin toss.
template <class T, std::size_t kWidth>
Cut cut_at(std::span<KdEntry<T, kWidth>> entries, std::int32_t axis, double at) {
  const auto cut = static_cast<T>(at);
  Index low = 0;
  for (auto& entry : entries) {
    const bool is_low = entry.at[axis] < cut;
    std::swap(entry, entries[low]);
    low += is_low;
  }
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
Cut cut_node(std::span<KdEntry<T, kWidth>> entries, Index leaf_size, KdCuts cuts, int depth) {
  const Index size = std::ssize(entries);
  const bool at_mean = cuts != KdCuts::kToFillLeaves && depth < kMostUnevenDepth;
  if (size <= leaf_size) return at_mean ? cut_off_outliers(entries) : Cut{};
  const Spread spread =
      widest_spread(entries, std::min(size, std::clamp(size / 8, kLeastSample, kMostSample)));
  const Cut cut = at_mean ? cut_at(entries, spread.axis, spread.mean) : Cut{};
  if (cut.count > 0 || cuts == KdCuts::kOnlyAtMeans) return cut;
  const Index leaves = (size + leaf_size - 1) / leaf_size;
  return cut_after(entries, spread.axis, leaves / 2 * leaf_size);
}

// Orders a leaf's entries as further cuts would, so that the few in a vector of queries lie close.
template <class T, std::size_t kWidth>
void arrange(std::span<KdEntry<T, kWidth>> entries) {
  constexpr Index kVector = 8;
  if (std::ssize(entries) <= kVector) return;
  const Spread spread = widest_spread(entries, kVector);
  const Index low = cut_at(entries, spread.axis, spread.mean).count;
  if (low == 0) return;
  arrange(entries.first(low));
  arrange(entries.subspan(low));
}

template <class T, std::size_t kWidth>
void grow(std::span<KdEntry<T, kWidth>> entries, Index leaf_size, KdCuts cuts, std::vector<KdNode>& nodes,
          Index at, int depth) {
  const KdNode node = nodes[at];
  const Cut cut = cut_node(entries.subspan(node.begin, node.size()), leaf_size, cuts, depth);
  if (cut.count == 0) {
    if (kWidth < kSketchWidth && cuts == KdCuts::kAtMeans) arrange(entries.subspan(node.begin, node.size()));
    return;
  }
  const auto low = static_cast<std::int32_t>(nodes.size());
  const auto middle = static_cast<std::int32_t>(node.begin + cut.count);
  nodes[at] = {node.begin, node.end, low, cut.axis, cut.at};
  nodes.push_back({node.begin, middle});
  nodes.push_back({middle, node.end});
  grow(entries, leaf_size, cuts, nodes, low, depth + 1);
  grow(entries, leaf_size, cuts, nodes, low + 1, depth + 1);
}

}  // namespace

template <class T, std::size_t kWidth>
std::vector<KdNode> grow_kd_tree(std::span<KdEntry<T, kWidth>> entries, Index leaf_size, KdCuts cuts) {
  std::vector<KdNode> nodes{{0, static_cast<std::int32_t>(entries.size())}};
  grow(entries, leaf_size, cuts, nodes, 0, 0);
  return nodes;
}

template std::vector<KdNode> grow_kd_tree(std::span<KdEntry<double, 2>>, Index, KdCuts);
template std::vector<KdNode> grow_kd_tree(std::span<KdEntry<double, 4>>, Index, KdCuts);
template std::vector<KdNode> grow_kd_tree(std::span<KdEntry<double, 6>>, Index, KdCuts);
template std::vector<KdNode> grow_kd_tree(std::span<KdEntry<float, kSketchWidth>>, Index, KdCuts);

}  // namespace trivet::kernels
