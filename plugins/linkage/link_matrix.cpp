#include "plugins/linkage/link_matrix.hpp"

#include <algorithm>
#include <numeric>
#include <type_traits>
#include <utility>

#include "plugins/lib/distance/exact_tiles.hpp"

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
    : device_(call.device()),
      clusters_(clusters),
      criterion_(groups.items.criterion),
      limit_(limit),
      cluster_of_(std::move(active)),
      group_of_(clusters.sites()),
      left_(groups.size()),
      absorbed_(groups.size(), kNone),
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
  kernels::touch_pages(call, std::span(cells_));
  kernels.fill_links(call, groups, rows_of_rank(groups, ranks.rank(), ranks.ranks()), links_);
  std::vector<Index> counts;
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    const Range rows = rows_of_rank(groups, rank, ranks.ranks());
    counts.push_back((LinkTriangle::row_start(rows.end) - LinkTriangle::row_start(rows.begin)) *
                     links_.width);
  }
  ranks.complete_parts<double>(cells_, counts);

  constexpr Index kGroupsPerTask = 64;
  call.device().for_ranges(groups.size(), kGroupsPerTask, [&](Range some, int /*worker*/) {
    call.check_stop();
    scan_first(some);
  });
}

void LinkMatrix::take_summary(Index group) {
  const Summary& summary = summaries_[group];
  sizes_[group] = summary.size;
  spreads_[group] = is_ward(criterion_) ? (summary.within.sum + summary.within.error) / summary.size : 0;
}

// Calls visit(other, link) for each other group that is left. The links to later groups lie in a cache line
// each, which is fetched ahead, as is that of the partner. That one is left, and no earlier than the group.
template <class Visit>
void LinkMatrix::for_each_link(Index group, Index partner, const Visit& visit) const {
  constexpr Index kAhead = 32;
  const auto visit_all = [&, left = std::span(left_)](auto width) {
    const LinkTriangle links{links_.cells, width};
    const Index own = std::ranges::lower_bound(left, group) - left.begin();
    for (const Index other : left.first(own))
      visit(other, links.get(LinkTriangle::row_start(group) + other), links);
    const Index last = std::ssize(left) - 1;
    for (Index i = own + Index{left[own] == group}; i <= last; ++i) {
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
  Scan(const LinkMatrix& matrix, Index group)
      : matrix_(matrix), group_(group), last_(group), size_(matrix.sizes_[group] * kWidened) {
    least_.fill({kInfinity, group});
  }

  // The link to another group, with that one's size and spread.
  void take(Index other, const Link& link, double size, double spread) {
    if (link.sum + link.error <= constant_ + slope_ * size + size_ * spread) offer(other);
  }

  [[nodiscard]] Scanned result() const {
    Scanned found{.floor = least_.back().first};
    for (int i = 0; i < Scanned::kListed; ++i) found.listed[i] = matrix_.cluster_of_[least_[i].second];
    return found;
  }

  NearestChoice choice;

 private:
  static constexpr double kWidened = 1 + 4 * kSlack;

  [[gnu::noinline]] void offer(Index other) {
    if (least_.back().first == choice.bounds().lower && loses_tie(other)) return;
    const Bounds found = matrix_.bounds(group_, other);
    std::pair entry(found.lower, other);
    for (auto& place : least_) {
      if (entry.first < place.first) std::swap(entry, place);
    }
    choice.offer(other, found);
    last_ = other;
    // The formulas of criterion.hpp, solved for the greatest link that could still change either result.
    const double most = std::max(least_.back().first, choice.bounds().upper) * kWidened;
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
  double size_;
  double constant_ = kInfinity;
  double slope_ = 0;
  std::array<std::pair<double, Index>, Scanned::kListed + 1> least_;  // ascending, with their groups
};

// Before any merge, the links of adjacent groups to a later one lie side by side.
void LinkMatrix::scan_first(Range groups) {
  std::vector<Scan> scans;
  scans.reserve(groups.size());
  const auto take = [links = links_, sizes = sizes_.data(), spreads = spreads_.data()](
                        Scan& scan, Index other, Index at) {
    scan.take(other, links.get(at), sizes[other], spreads[other]);
  };
  for (Index group = groups.begin; group < groups.end; ++group) {
    Scan& scan = scans.emplace_back(*this, group);
    for (Index other = 0; other < group; ++other) take(scan, other, LinkTriangle::row_start(group) + other);
  }
  for (Index other = groups.begin + 1; other < std::ssize(left_); ++other) {
    for (Index group = groups.begin; group < std::min(groups.end, other); ++group)
      take(scans[group - groups.begin], other, LinkTriangle::row_start(other) + group);
  }
  for (Index group = groups.begin; group < groups.end; ++group)
    scans_[group] = scans[group - groups.begin].result();
}

NearestChoice LinkMatrix::scan(Index group) {
  Scan scan(*this, group);
  for_each_link(group, group,
                [&scan, sizes = sizes_.data(), spreads = spreads_.data()](Index other, const Link& link,
                                                                          LinkTriangle /*links*/) {
                  scan.take(other, link, sizes[other], spreads[other]);
                });
  scans_[group] = scan.result();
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

// Takes the links of the group that this one has absorbed into its own. Of two unions, the later adds up the
// four links between their parts.
void LinkMatrix::add_absorbed(Index group) {
  const Index part = absorbed_[group];
  for_each_link(part, group,
                [group, part, absorbed = absorbed_.data()](Index other, Link link, LinkTriangle links) {
                  const auto take_in = [&](Index at) {
                    links.width == 2 ? add_sum(link, links.get(at))
                                     : add_pair(Criterion::kComplete, link, links.get(at).sum, 1);
                  };
                  if (absorbed[other] != kNone) {
                    if (other >= group) return;
                    take_in(place(part, absorbed[other]));
                    take_in(place(group, absorbed[other]));
                  }
                  const Index at = place(group, other);
                  take_in(at);
                  links.set(at, link);
                });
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
    left_.erase(std::ranges::lower_bound(left_, early));
    absorbed_[late] = early;
    cluster_of_[late] = pair.kept;
    group_of_[pair.kept] = late;
    scans_[late] = {};
  }
  constexpr Index kLinksPerTask = 2048;
  device_.for_ranges(std::ssize(pairs), kLinksPerTask / std::ssize(left_) + 1,
                     [&](Range some, int /*worker*/) {
                       for (const ClusterPair pair : pairs.subspan(some.begin, some.size()))
                         add_absorbed(group_of_[pair.kept]);
                     });
  for (const ClusterPair pair : pairs) absorbed_[group_of_[pair.kept]] = kNone;
}

}  // namespace trivet::linkage
