#include "plugins/linkage/link_matrix.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

namespace trivet::linkage {
namespace {

// The rows of the triangle that a rank fills. A row's work is its members times those before it, so the work
// up to a row is half the square of the members before it.
Range rows_of_rank(const Groups& groups, int rank, int ranks) {
  const auto first_row = [&](int of) -> Index {
    if (of == ranks) return groups.size();
    const double members = groups.starts.back() * std::sqrt(static_cast<double>(of) / ranks);
    return std::ranges::lower_bound(groups.starts, static_cast<std::int32_t>(members)) -
           groups.starts.begin();
  };
  return {first_row(rank), first_row(rank + 1)};
}

}  // namespace

LinkMatrix::LinkMatrix(const Call& call, const Kernels& kernels, Clusters& clusters, const Groups& groups,
                       std::vector<Cluster> active, double limit)
    : clusters_(clusters),
      criterion_(groups.items.criterion),
      limit_(limit),
      cluster_of_(std::move(active)),
      group_of_(clusters.sites()),
      left_(groups.size()),
      summaries_(groups.summaries),
      scans_(groups.size()),
      cells_(bytes(criterion_, groups.size()) / sizeof(double)),
      links_{cells_.data(), LinkTriangle::width_for(criterion_)} {
  std::iota(left_.begin(), left_.end(), 0);
  for (const std::int32_t group : left_) group_of_[cluster_of_[group]] = group;

  for (const Summary& summary : summaries_) sizes_.push_back(summary.size);

  const Phase phase(call, "matrix");
  const Communicator ranks = call.communicator();
  kernels.fill_links(call, groups, rows_of_rank(groups, ranks.rank(), ranks.ranks()), links_);
  std::vector<Index> counts;
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    const Range rows = rows_of_rank(groups, rank, ranks.ranks());
    counts.push_back((LinkTriangle::row_start(rows.end) - LinkTriangle::row_start(rows.begin)) *
                     links_.width);
  }
  ranks.complete_parts<double>(cells_, counts);
}

// Calls visit(other, link) for each other group. The links to later groups lie in a cache line each, which is
// fetched ahead, as is that of the partner.
template <class Visit>
void LinkMatrix::for_each_link(Index group, Index partner, const Visit& visit) const {
  constexpr Index kAhead = 32;
  const auto visit_all = [&, left = std::span(left_)](auto width) {
    const LinkTriangle links{links_.cells, width};
    const Index own = std::ranges::lower_bound(left, group) - left.begin();
    for (const Index other : left.first(own))
      visit(other, links.get(LinkTriangle::row_start(group) + other), links);
    for (Index i = own + 1, last = std::ssize(left) - 1; i <= last; ++i) {
      const Index ahead = left[std::min(i + kAhead, last)];
      __builtin_prefetch(&links.cells[(LinkTriangle::row_start(ahead) + group) * width]);
      if (partner != group && ahead > partner)
        __builtin_prefetch(&links.cells[(LinkTriangle::row_start(ahead) + partner) * width]);
      visit(left[i], links.get(LinkTriangle::row_start(left[i]) + group), links);
    }
  };
  links_.width == 2 ? visit_all(std::integral_constant<Index, 2>())
                    : visit_all(std::integral_constant<Index, 1>());
}

NearestChoice LinkMatrix::scan(Index group) {
  NearestChoice choice;
  double second = kInfinity;  // of the lower bounds
  // A greater sum, for each row of the other cluster if it is an average, changes neither.
  double most = kInfinity;
  const bool is_average = criterion_ == Criterion::kAverage;
  for_each_link(
      group, group, [&, sizes = sizes_.data()](Index other, const Link& link, LinkTriangle /*links*/) {
        if (link.sum + link.error > (is_average ? most * sizes[other] : most)) return;
        const Bounds found = bounds(group, other);
        second = std::min(second, std::max(found.lower, choice.bounds().lower));
        choice.offer(other, found);
        if (!is_ward(criterion_))
          most = std::max(second, choice.bounds().upper) * (is_average ? sizes[group] * (1 + kSlack) : 1);
      });
  scans_[group].floor = second;
  return choice;
}

Cluster LinkMatrix::nearest(Cluster cluster, Index /*idle_size*/) {
  const Index group = group_of_[cluster];
  Scan& last = scans_[group];
  if (last.floor > 0) {
    last.nearest = clusters_.holder(last.nearest);
    const Bounds found = bounds(group, group_of_[last.nearest]);
    if (found.upper < last.floor) return found.lower > limit_ ? kBeyond : last.nearest;
  }
  const NearestChoice choice = scan(group);
  if (choice.bounds().lower > limit_) return kBeyond;
  const auto rank = [&](Index other) {
    return std::pair(precise(group, other), clusters_.least_row(cluster_of_[other]));
  };
  return last.nearest = cluster_of_[choice.nearest(rank)];
}

// The union takes the later group's place, of whose links more lie side by side.
void LinkMatrix::merge(std::span<const ClusterPair> pairs) {
  for (const ClusterPair pair : pairs) {
    const std::int32_t early = std::min(group_of_[pair.kept], group_of_[pair.absorbed]);
    const std::int32_t late = std::max(group_of_[pair.kept], group_of_[pair.absorbed]);
    clusters_.join(pair, precise(early, late));
    Summary& whole = summaries_[late];
    sizes_[late] = whole.size += summaries_[early].size;
    add_link(criterion_, whole.within, summaries_[early].within);
    add_link(criterion_, whole.within, links_.get(place(early, late)));
    for_each_link(early, late, [late](Index other, Link link, LinkTriangle links) {
      if (other == late) return;
      const Index at = place(late, other);
      add_link(links.width == 2 ? Criterion::kAverage : Criterion::kComplete, link, links.get(at));
      links.set(at, link);
    });
    left_.erase(std::ranges::lower_bound(left_, early));
    cluster_of_[late] = pair.kept;
    group_of_[pair.kept] = late;
    scans_[late] = {};
  }
}

}  // namespace trivet::linkage
