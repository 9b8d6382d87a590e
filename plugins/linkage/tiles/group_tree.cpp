#include "plugins/linkage/tiles/group_tree.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/distance/exact_tiles.hpp"

namespace trivet::linkage {
namespace {

using kernels::kPacketQueries;
using kernels::kTileLanes;

constexpr Index kGroupsPerTask = 512;

// Writes the mean of a group's rows, and returns how far that may lie from the true one, in any norm. The
// rows are summed as offsets from the first, so a far origin costs only the last rounding.
double write_centroid(const Items& items, const kernels::Points& points,
                      std::span<const std::int32_t> members, std::span<double> centroid,
                      std::span<double> spreads) {
  double error = 0;
  points.visit([&](const auto* cells) {
    const auto* first = cells + items.pairs.row(members[0]) * points.columns();
    std::ranges::fill(centroid, 0);
    std::ranges::fill(spreads, 0);
    double size = items.weight(members[0]);

    for (const std::int32_t member : members.subspan(1)) {
      const auto* row = cells + items.pairs.row(member) * points.columns();
      const double weight = items.weight(member);
      size += weight;
      for (Index c = 0; c < points.columns(); ++c) centroid[c] += weight * (double{row[c]} - first[c]);
      for (Index c = 0; c < points.columns(); ++c) spreads[c] += weight * std::abs(double{row[c]} - first[c]);
    }
    for (Index c = 0; c < points.columns(); ++c) {
      const double cell = std::clamp(first[c] + centroid[c] / size, -kernels::kLargest, kernels::kLargest);
      centroid[c] = kept_cell(cell);
      error += 0x1p-52 * std::abs(cell) + kernels::rounding_share(std::ssize(members)) * spreads[c] / size +
               kLeastCell;
    }
  });
  return error;
}

}  // namespace

GroupTree::GroupTree(const Call& call, const Groups& groups)
    : groups_(groups), order_(groups.size()), places_(groups.size()) {
  constexpr Index kLeastMembers = 16 * kTileLanes;
  std::iota(order_.begin(), order_.end(), 0);
  if (groups.items.pairs.points() && std::ssize(groups.members) > kLeastMembers) {
    sketch_centroids(call);
    // Groups of several members are parted one by one, and take_node() finds the leaves.

    const auto grown = kernels::grow_kd_tree(sketches_.span(), groups.are_single() ? kTileLanes : 1,
                                             kernels::KdCuts::kAtMeans);
    std::ranges::transform(sketches_.span(), order_.begin(), &kernels::SketchedRow::row);
    nodes_.emplace_back();
    take_node(grown, 0, 0);
  } else {
    for (std::int32_t begin = 0, end = 1; begin < groups.size(); begin = end++) {
      while (end < groups.size() && groups.starts[end + 1] - groups.starts[begin] <= kTileLanes) ++end;
      leaves_.push_back(std::span(order_).subspan(begin, end - begin));
    }
  }
  for (std::int32_t place = 0; place < groups.size(); ++place) places_[order_[place]] = place;
}

void GroupTree::sketch_centroids(const Call& call) {
  const Items& items = groups_.items;
  const kernels::Points& points = items.pairs.points().value();
  const Index count = groups_.size();
  const Index columns = points.columns();
  const bool are_given = items.criterion == Criterion::kWardOfCentroids;
  centroids_.resize(are_given ? 0 : count * columns);
  errors_.resize(count);
  const Index grain = kGroupsPerTask * count / std::ssize(groups_.members) + 1;
  call.device().for_ranges(count, grain, [&](Range range, int /*worker*/) {
    std::vector<double> spreads(columns);
    for (Index group = range.begin; group < range.end; ++group) {
      errors_[group] = are_given
                           ? groups_.summaries[group].error
                           : write_centroid(items, points, groups_[group],
                                            std::span(centroids_).subspan(group * columns, columns), spreads);
    }
  });
  const kernels::Metric metric = points.norm() == kernels::Norm::kL2 ? kernels::Metric() : points.metric();
  const kernels::Points centroids =
      are_given ? points.select({groups_.members.begin(), groups_.members.end()})
                : kernels::Points(Array(centroids_.data(), count, columns), metric, call.device(), "points");
  const kernels::Sketcher sketcher(centroids);
  rule_ = sketcher.rule();
  width_ = sketcher.width();
  sketches_ = kernels::Buffer<kernels::SketchedRow>(count);
  from_centre_.resize(count);
  call.device().for_ranges(count, kGroupsPerTask, [&](Range range, int /*worker*/) {
    for (Index group = range.begin; group < range.end; ++group) sketches_[group].row = order_[group];
    sketcher.sketch(centroids, sketches_.span().subspan(range.begin, range.size()),
                    &from_centre_[range.begin]);
  });
}

std::optional<double> GroupTree::least_distance(Index a, Index b) const {
  if (centroids_.empty()) return std::nullopt;
  const Index columns = rule_->columns;
  const double apart =
      kernels::reduced_distance(rule_->norm, &centroids_[a * columns], &centroids_[b * columns], columns);
  const double least = std::max(0.0, apart * (1 - kSlack) - errors_[a] - errors_[b]);
  return pair_distance(groups_.items.criterion, groups_.items.pairs.metric(), least) * (1 - kSlack);
}

// Makes node `at` of grown node `from`, with all below it.
void GroupTree::take_node(std::span<const kernels::KdNode> grown, Index from, Index at) {
  Node node{.split = grown[from], .least_size = kInfinity, .greatest_error = 0};
  node.box = {sketches_[node.split.begin].at, sketches_[node.split.begin].at};
  const auto take_in = [&](const kernels::SketchBox& box, double size, double error) {
    node.box.take_in(box);
    node.least_size = std::min(node.least_size, size);
    node.greatest_error = std::max(node.greatest_error, error);
  };
  Index members = node.split.size();
  for (Index place = node.split.begin; place < node.split.end && members <= kTileLanes; ++place)
    members += std::ssize(groups_[order_[place]]) - 1;
  if (node.split.is_leaf() || members <= kTileLanes) {
    node.split.low = 0;
    node.leaf = std::ssize(leaves_);
    leaves_.push_back(std::span(order_).subspan(node.split.begin, node.split.size()));
    for (Index place = node.split.begin; place < node.split.end; ++place)
      take_in({sketches_[place].at, sketches_[place].at}, groups_.summaries[order_[place]].size,
              errors_[order_[place]]);
  } else {
    node.split.low = static_cast<std::int32_t>(nodes_.size());
    nodes_.resize(nodes_.size() + 2);
    for (const Index side : {0, 1}) {
      take_node(grown, grown[from].low + side, node.split.low + side);
      const Node& child = nodes_[node.split.low + side];
      take_in(child.box, child.least_size, child.greatest_error);
    }
  }
  nodes_[at] = node;
}

class GroupTree::Walk {
 public:
  Walk(const GroupTree& tree, std::span<const std::int32_t> queries, const double* bounds,
       const LeafVisitor& visit)
      : tree_(tree),
        rule_(tree.rule_.value()),
        queries_(queries),
        bounds_(bounds),
        visit_(visit),
        sketches_{.width = tree.width_} {
    for (Index query = 0; query < std::ssize(queries); ++query) {
      const std::int32_t group = queries[query];
      places_[query] = tree.place_of(group);
      sizes_[query] = tree.groups_.summaries[group].size;
      for (int a = 0; a < tree.width_; ++a) sketches_.at[a][query] = tree.sketches_[places_[query]].at[a];
    }
  }

  // Each query first meets the leaf that it lies in, which gives it a good bound for the walk.
  void run() {
    kernels::QuerySet all{};
    for (std::int32_t query = 0, count = 0; query < std::ssize(queries_); query += count) {
      const Node* home = tree_.nodes_.data();
      while (!home->split.is_leaf()) {
        home = &tree_.nodes_[home->split.low];
        home += Index{places_[query] >= home->split.end};
      }
      for (count = 0; query + count < std::ssize(queries_) && places_[query + count] < home->split.end;
           ++count) {
        chosen_[count] = query + count;
        all[(query + count) / 64] |= std::uint64_t{1} << ((query + count) % 64);
      }
      visit_(home->leaf, std::span(chosen_).first(count));
    }
    descend(tree_.nodes_[0], all);
  }

 private:
  template <class Visit>
  static void for_each_in(const kernels::QuerySet& set, const Visit& visit) {
    for (std::int32_t word = 0; word < std::ssize(set); ++word) {
      for (std::uint64_t left = set[word]; left != 0; left &= left - 1)
        visit(64 * word + std::countr_zero(left));
    }
  }

  void descend(const Node& node, kernels::QuerySet set) {
    const Criterion criterion = tree_.groups_.items.criterion;
    const kernels::Metric metric = tree_.groups_.items.pairs.metric();
    for_each_in(set, [&](std::int32_t query) {
      const std::int32_t group = queries_[query];
      const double apart =
          farthest_centroids(criterion, metric, bounds_[query], sizes_[query], node.least_size);
      sketches_.reach[query] =
          rule_.reach(apart + tree_.errors_[group] + node.greatest_error, tree_.from_centre_[group]);
    });
    const int high_lead = kernels::keep_reaching(rule_.norm, sketches_, node.split, node.box, 0, set);
    if (set == kernels::QuerySet{}) return;
    if (!node.split.is_leaf()) {
      descend(tree_.nodes_[node.split.low + (high_lead > 0)], set);
      descend(tree_.nodes_[node.split.low + (high_lead <= 0)], set);
      return;
    }
    std::size_t count = 0;
    for_each_in(set, [&](std::int32_t query) {
      chosen_[count] = query;
      count += std::size_t{places_[query] < node.split.begin || places_[query] >= node.split.end};
    });
    if (count > 0) visit_(node.leaf, std::span(chosen_).first(count));
  }

  const GroupTree& tree_;
  kernels::SketchRule rule_;
  std::span<const std::int32_t> queries_;
  const double* bounds_;
  const LeafVisitor& visit_;
  kernels::PacketSketches sketches_;
  std::array<std::int32_t, kPacketQueries> places_{};
  std::array<double, kPacketQueries> sizes_{};
  std::array<std::int32_t, kPacketQueries> chosen_{};
};

void GroupTree::walk(std::span<const std::int32_t> queries, const double* bounds,
                     const LeafVisitor& visit) const {
  if (rule_) return Walk(*this, queries, bounds, visit).run();
  std::vector<std::int32_t> all(queries.size());
  std::iota(all.begin(), all.end(), 0);
  for (Index leaf = 0; leaf < std::ssize(leaves_); ++leaf) visit(leaf, all);
}

}  // namespace trivet::linkage
