// A branch is a cluster, its largest child, that one's largest child, and so on. A branch that leaves another
// is smaller than it, so the largest branches form a tree. It is drawn in segments, which end where a branch
// that is shown leaves, and where a chosen cluster begins or ends.
#include "core/report/condensed_tree.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "trivet/declaration.hpp"

namespace trivet::report {
namespace {

using core::Json;

constexpr Index kNone = -1;
constexpr Index kSteps = 32;  // of a segment's outline, at even ratios of density
constexpr double kHeadroom =
    1.3;  // the root is drawn from this factor above the first distance at which it loses rows

// A row of the table. Clusters count from the root, which is 0, and a child that is a row is negative.
struct Departure {
  Index parent;
  Index child;
  double density;
  Index rows;
  Index label;
};

template <class Use>
void for_departures(const core::Data& output, const Use& use) {
  const std::vector<core::TableColumn>& columns = output.value().table;
  const Index root = output.refers_to.front().origin->rows;
  for (Index row = 0; row < output.value().rows; ++row) {
    const auto whole = [&](int column) { return columns[column].cells<Index>()[row]; };
    use(Departure{whole(0) - root, whole(1) - root, columns[2].cells<double>()[row], whole(3), whole(4)});
  }
}

bool can_draw(double density) { return density > 0 && std::isfinite(density); }

struct Cluster {
  Index parent = kNone;
  double birth = kInfinity;
  Index rows = 0;
  Index label = kNone;
  Index largest_child = kNone;
  bool begins_branch = false;  // one that is shown
  bool forks = false;          // such a branch leaves it
  Index segment = kNone;
};

std::vector<Cluster> clusters_in(const core::Data& output, bool has_clusters) {
  std::vector<Cluster> clusters(1);
  double first = kInfinity;
  for_departures(output, [&](const Departure& left) {
    if (can_draw(left.density)) first = std::min(first, left.density);
    if (left.child < 0) return;
    if (left.child >= std::ssize(clusters)) clusters.resize(left.child + 1);
    clusters[left.child] = {left.parent, left.density, left.rows, left.label};
  });
  const bool chosen =
      has_clusters && std::ranges::all_of(clusters, [](const Cluster& c) { return c.label == kNone; });
  clusters[0] = {
      .birth = first / kHeadroom, .rows = output.refers_to.front().size(), .label = chosen ? 0 : kNone};
  for (Index c = 1; c < std::ssize(clusters); ++c) {
    if (!can_draw(clusters[c].birth)) clusters[c].birth = clusters[clusters[c].parent].birth;
    Index& largest = clusters[clusters[c].parent].largest_child;
    if (largest == kNone || clusters[c].rows > clusters[largest].rows) largest = c;
  }
  return clusters;
}

// Marks the largest branches, and gives how many there are in all.
Index choose_branches(std::vector<Cluster>& clusters, Index most) {
  std::vector<Index> tops{0};
  for (Index c = 1; c < std::ssize(clusters); ++c) {
    if (clusters[clusters[c].parent].largest_child != c) tops.push_back(c);
  }
  const Index count = std::ssize(tops);
  std::ranges::partial_sort(tops, tops.begin() + std::min(count, most), {},
                            [&](Index c) { return std::pair(-clusters[c].rows, c); });
  tops.resize(std::min(count, most));
  for (const Index top : tops) {
    clusters[top].begins_branch = true;
    if (top != 0) clusters[clusters[top].parent].forks = true;
  }
  return count;
}

struct Segment {
  Index parent;
  Index first;  // cluster
  Index label;  // of the chosen cluster that it is, or lies under
  double birth;
  double death;
  std::array<Index, kSteps + 1> lost{};  // rows, in each step

  // The step in which a density lies. Those that leave at the death are past the last.
  [[nodiscard]] Index step_of(double density) const {
    if (!(density < death)) return kSteps;
    return density > birth
               ? std::min(static_cast<Index>(kSteps * std::log(density / birth) / std::log(death / birth)),
                          kSteps - 1)
               : 0;
  }
};

std::vector<Segment> segments_of(std::vector<Cluster>& clusters) {
  std::vector<Segment> segments;
  const auto begin = [&](Index c, Index above) {
    Cluster& cluster = clusters[c];
    cluster.segment = std::ssize(segments);
    const Index label = cluster.label == kNone && above != kNone ? segments[above].label : cluster.label;
    segments.push_back({above, c, label, cluster.birth, cluster.birth});
  };
  begin(0, kNone);
  for (Index c = 1; c < std::ssize(clusters); ++c) {
    const Cluster& parent = clusters[clusters[c].parent];
    if (parent.segment == kNone || (parent.largest_child != c && !clusters[c].begins_branch)) continue;
    if (parent.forks || parent.label != kNone || clusters[c].label != kNone) {
      begin(c, parent.segment);
    } else {
      clusters[c].segment = parent.segment;
    }
  }
  return segments;
}

void count_losses(const core::Data& output, const std::vector<Cluster>& clusters,
                  std::vector<Segment>& segments) {
  const auto for_losses = [&](const auto& use) {
    for_departures(output, [&](const Departure& left) {
      const Index segment = clusters[left.parent].segment;
      if (segment != kNone && (left.child < 0 || clusters[left.child].segment != segment))
        use(segments[segment], left);
    });
  };
  for_losses([](Segment& segment, const Departure& left) {
    if (can_draw(left.density)) segment.death = std::max(segment.death, left.density);
  });
  for_losses([](Segment& segment, const Departure& left) {
    segment.lost.at(segment.step_of(left.density)) += left.rows;
  });
}

}  // namespace

Json condensed_tree(const core::Data& output, bool has_clusters, Index most_branches) {
  std::vector<Cluster> clusters = clusters_in(output, has_clusters);
  if (!can_draw(clusters[0].birth)) return {};
  const Index branches = choose_branches(clusters, most_branches);
  std::vector<Segment> segments = segments_of(clusters);
  count_losses(output, clusters, segments);
  Json plot{{"kind", "condensed"},
            {"title", output.name},
            {"caption", fmt::format("{}chosen clusters in colour",
                                    branches > most_branches
                                        ? fmt::format("{} largest branches of {}; ", most_branches, branches)
                                        : "")}};
  for (const Segment& segment : segments) {
    const Cluster& first = clusters[segment.first];
    std::vector<Index> rows{first.rows};
    for (Index step = 0; step < kSteps; ++step) rows.push_back(rows.back() - segment.lost.at(step));
    plot["segments"].push_back(
        {{"parent", segment.parent},
         {"label", segment.label == kNone ? Json() : Json(std::to_string(segment.label))},
         {"chosen", first.label != kNone},
         {"from", 1 / segment.birth},
         {"to", 1 / segment.death},
         {"rows", rows}});
  }
  return plot;
}

}  // namespace trivet::report
