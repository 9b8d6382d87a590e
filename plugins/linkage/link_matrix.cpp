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
      sizes_(groups.size()),
      spreads_(groups.size()),
      scans_(groups.size()),
      cells_(bytes(criterion_, groups.size()) / sizeof(double)),
      links_{cells_.data(), LinkTriangle::width_for(criterion_)} {
  std::iota(left_.begin(), left_.end(), 0);
  for (const std::int32_t group : left_) group_of_[cluster_of_[group]] = group;

  for (const std::int32_t group : left_) take_summary(group);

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

  // In this order, each scan finds most of its links in cache.
  constexpr Index kGroupsPerTask = 64;
  call.device().for_ranges(groups.size(), kGroupsPerTask, [&](Range some, int /*worker*/) {
    call.check_stop();
    for (Index group = some.begin; group < some.end; ++group) scan(group);
  });
}

void LinkMatrix::take_summary(Index group) {
  const Summary& summary = summaries_[group];
  sizes_[group] = summary.size;
  spreads_[group] = is_ward(criterion_) ? (summary.within.sum + summary.within.error) / summary.size : 0;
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

// Finds a group's nearest, and the least few lower bounds.
class LinkMatrix::Scan {
 public:
  Scan(const LinkMatrix& matrix, Index group) : matrix_(matrix), group_(group), last_(group) {
    least.fill({kInfinity, group});
    const double* sizes = matrix.sizes_.data();
    const double* spreads = matrix.spreads_.data();
    const double size = sizes[group] * kWidened;
    matrix.for_each_link(group, group, [=, this](Index other, const Link& link, LinkTriangle /*links*/) {
      if (link.sum + link.error <= constant_ + slope_ * sizes[other] + size * spreads[other]) offer(other);
    });
  }

  NearestChoice choice;
  std::array<std::pair<double, Index>, Scanned::kListed + 1> least;  // ascending, with their groups

 private:
  static constexpr double kWidened = 1 + 4 * kSlack;

  [[gnu::noinline]] void offer(Index other) {
    if (least.back().first == choice.bounds().lower && loses_tie(other)) return;
    const Bounds found = matrix_.bounds(group_, other);
    std::pair entry(found.lower, other);
    for (auto& place : least) {
      if (entry.first < place.first) std::swap(entry, place);
    }
    choice.offer(other, found);
    last_ = other;
    // The formulas of criterion.hpp, solved for the greatest link that could still change either result.
    const double most = std::max(least.back().first, choice.bounds().upper) * kWidened;
    const double size = matrix_.sizes_[group_];
    if (is_ward(matrix_.criterion_)) {
      constant_ = most * size / 2;
      slope_ = most / 2 + matrix_.spreads_[group_] * kWidened;
    } else {
      constant_ = sums_pairs(matrix_.criterion_) ? 0 : most;
      slope_ = sums_pairs(matrix_.criterion_) ? most * size : 0;
    }
  }

  // Whether it has the very sums of the last one offered, and a higher least row. Where masses of pairs tie,
  // that spares the precise distances of most.
  [[nodiscard]] bool loses_tie(Index other) const {
    const auto are_equal = [](const Link& a, const Link& b) { return a.sum == b.sum && a.error == b.error; };
    const auto least_row = [&](Index group) {
      return matrix_.clusters_.least_row(matrix_.cluster_of_[group]);
    };
    const Summary& a = matrix_.summaries_[other];
    const Summary& b = matrix_.summaries_[last_];
    return last_ != group_ &&
           are_equal(matrix_.links_.get(place(group_, other)), matrix_.links_.get(place(group_, last_))) &&
           (!sums_pairs(matrix_.criterion_) || (a.size == b.size && are_equal(a.within, b.within))) &&
           least_row(other) > least_row(last_);
  }

  const LinkMatrix& matrix_;
  Index group_;
  Index last_;
  double constant_ = kInfinity;
  double slope_ = 0;
};

NearestChoice LinkMatrix::scan(Index group) {
  Scan scan(*this, group);
  Scanned& found = scans_[group];
  for (int i = 0; i < Scanned::kListed; ++i) found.listed[i] = cluster_of_[scan.least[i].second];
  found.floor = scan.least.back().first;
  return std::move(scan.choice);
}

Cluster LinkMatrix::nearest(Cluster cluster, Index /*idle_size*/) {
  const Index group = group_of_[cluster];
  const Scanned& last = scans_[group];
  NearestChoice choice;
  std::array<Cluster, Scanned::kListed> holders{};
  for (auto* holder = holders.begin(); holder != holders.end() && last.floor > 0; ++holder) {
    *holder = clusters_.holder(last.listed[holder - holders.begin()]);
    if (*holder != cluster && std::find(holders.begin(), holder, *holder) == holder)
      choice.offer(group_of_[*holder], bounds(group, group_of_[*holder]));
  }
  if (choice.bounds().upper >= last.floor) choice = scan(group);
  if (choice.bounds().lower > limit_) return kBeyond;
  return cluster_of_[choice.nearest([&](Index other) {
    return std::pair(precise(group, other), clusters_.least_row(cluster_of_[other]));
  })];
}

// The union takes the later group's place, of whose links more lie side by side.
void LinkMatrix::merge(std::span<const ClusterPair> pairs) {
  for (const ClusterPair pair : pairs) {
    const std::int32_t early = std::min(group_of_[pair.kept], group_of_[pair.absorbed]);
    const std::int32_t late = std::max(group_of_[pair.kept], group_of_[pair.absorbed]);
    clusters_.join(pair, precise(early, late));
    Summary& whole = summaries_[late];
    whole.size += summaries_[early].size;
    add_link(criterion_, whole.within, summaries_[early].within);
    add_link(criterion_, whole.within, links_.get(place(early, late)));
    take_summary(late);
    for_each_link(early, late, [late](Index other, Link link, LinkTriangle links) {
      if (other == late) return;
      const Index at = place(late, other);
      links.width == 2 ? add_sum(link, links.get(at))
                       : add_pair(Criterion::kComplete, link, links.get(at).sum, 1);
      links.set(at, link);
    });
    left_.erase(std::ranges::lower_bound(left_, early));
    cluster_of_[late] = pair.kept;
    group_of_[pair.kept] = late;
    scans_[late] = {};
  }
}

}  // namespace trivet::linkage
