#include "plugins/linkage/cuda/links.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <memory>
#include <numeric>

#include "plugins/lib/base/collect.hpp"
#include "plugins/lib/distance/cuda/exact_rows.cuh"
#include "plugins/lib/distance/sums/cuda/distance_sums.hpp"

namespace trivet::linkage {
namespace {

using kernels::cuda::Buffer;
using kernels::cuda::Gpu;

// A batch takes as many groups as have this many links with all members, and at least one.
constexpr Index kLinksInBatch = Index{1} << 22;
// It also ends at this many pairs, so that a launch is short.
constexpr Index kPairsInBatch = Index{1} << 32;
// A query's threads each take every so-manyth group.
constexpr Index kStripes = 256;
constexpr Index kMostQueriesInBatch = 1024;

// The nearest group of a stripe, and the least bound of its others.
struct Stripe {
  Candidate nearest;
  double floor;
};

bool needs_host(const Items& items) {
  return !items.pairs.points() ||
         (items.criterion == Criterion::kAverage && items.pairs.metric() == kernels::Metric::kHaversine);
}

// Groups in the GPU's memory. A member is numbered by its place among them all.
struct GroupsView {
  Criterion criterion;
  kernels::Metric metric;
  kernels::cuda::ExactRows rows;
  const double* weights;
  const std::int32_t* starts;
  const Summary* summaries;

  __device__ Link link_of_member(Index member, Index group) const {
    Link link{};
    for (Index other = starts[group]; other < starts[group + 1]; ++other) {
      const double reduced = kernels::cuda::exact_distance(norm_of(metric), rows, member, other);
      const bool converts = criterion == Criterion::kAverage && metric == kernels::Metric::kCosine;
      add_pair(criterion, link, converts ? cosine_from_chord(metric, reduced) : reduced,
               weights[member] * weights[other]);
    }
    return link;
  }
  // From the links of all members with one other group.
  __device__ Link link_of_group(const Link* by_member, Index group) const {
    Link link{};
    for (Index member = starts[group]; member < starts[group + 1]; ++member)
      add_link(criterion, link, by_member[member]);
    return link;
  }
};

// Writes out[members i + member] for the group chosen[i], and the first `members` members.
void link_members(const Gpu& gpu, GroupsView view, const std::int32_t* chosen, Index count, Index members,
                  Link* out) {
  kernels::cuda::for_each(gpu, count * members, [=] __device__(Index i) {
    out[i] = view.link_of_member(i % members, chosen[i / members]);
  });
}

void find_in_stripes(const Gpu& gpu, GroupsView view, const std::int32_t* queries, Index count, Index groups,
                     const Link* by_member, double ceiling, Stripe* out) {
  kernels::cuda::for_each(gpu, count * kStripes, [=] __device__(Index i) {
    const std::int32_t query = queries[i / kStripes];
    Stripe stripe{{{}, ceiling, query, Candidate::kOthers}, ceiling};
    for (Index group = i % kStripes; group < groups; group += kStripes) {
      if (group == query) continue;
      const Link link = view.link_of_group(by_member + i / kStripes * view.starts[groups], group);
      const double bound =
          bounds_of(view.criterion, link, view.summaries[query], view.summaries[group]).lower;
      stripe.floor = fmin(stripe.floor, fmax(bound, stripe.nearest.bound));
      if (bound < stripe.nearest.bound)
        stripe.nearest = {link, bound, query, static_cast<std::int32_t>(group)};
    }
    out[i] = stripe;
  });
}

// Writes these rows of the triangle, from the first cell of `out` on.
void link_groups(const Gpu& gpu, GroupsView view, Range rows, const Link* by_member, Index members,
                 LinkTriangle out) {
  kernels::cuda::for_each(gpu, rows.size() * rows.end, [=] __device__(Index i) {
    const Index row = rows.begin + i / rows.end;
    const Index group = i % rows.end;
    if (group >= row) return;
    out.set(LinkTriangle::row_start(row) - LinkTriangle::row_start(rows.begin) + group,
            view.link_of_group(by_member + i / rows.end * members, group));
  });
}

class GpuGroups {
 public:
  GpuGroups(const Call& call, const Groups& groups)
      : gpu_(call.device()),
        groups_(groups),
        cells_(upload_members(call)),
        weights_(gpu_, weights()),
        starts_(gpu_, groups.starts),
        summaries_(gpu_, groups.summaries),
        by_member_(gpu_, std::max(members(), std::min(kLinksInBatch, members() * groups.size()))) {}

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] Index members() const { return std::ssize(groups_.members); }
  [[nodiscard]] GroupsView view() const {
    const Items& items = groups_.items;
    return {items.criterion, items.pairs.metric(), {cells_.data(), kernels::cuda::column_pairs(items.pairs)},
            weights_.data(), starts_.data(),       summaries_.data()};
  }

  // How many of these groups go in the next batch.
  [[nodiscard]] Index batch_size(std::span<const std::int32_t> chosen) const {
    const Index most = std::min({std::ssize(chosen), by_member_.size() / members(), kMostQueriesInBatch});
    Index count = 0;
    for (Index pairs = 0; count < most && pairs < kPairsInBatch; ++count)
      pairs += std::ssize(groups_[chosen[count]]) * members();
    return count;
  }
  // The links of a batch's groups with the first members. They last until the next call.
  const Link* link_with_members(const Buffer<std::int32_t>& batch, Index members) const {
    link_members(gpu_, view(), batch.data(), batch.size(), members, by_member_.data());
    return by_member_.data();
  }

 private:
  [[nodiscard]] Buffer<double2> upload_members(const Call& call) const {
    const kernels::PairDistances& pairs = groups_.items.pairs;
    std::vector<std::int32_t> rows;
    for (const std::int32_t member : groups_.members)
      rows.push_back(static_cast<std::int32_t>(pairs.row(member)));
    return kernels::cuda::upload_rows(call, gpu_, pairs.select(std::move(rows)), pairs.points().value());
  }
  [[nodiscard]] std::vector<double> weights() const {
    std::vector<double> weights;
    for (const std::int32_t member : groups_.members) weights.push_back(groups_.items.weight(member));
    return weights;
  }

  Gpu gpu_;
  const Groups& groups_;
  Buffer<double2> cells_;
  Buffer<double> weights_;
  Buffer<std::int32_t> starts_;
  Buffer<Summary> summaries_;
  Buffer<Link> by_member_;
};

// Lists the stripes' nearest groups, as far as no stripe can hide a nearer one.
void choose_candidates(std::span<Stripe> stripes, Index wanted, std::vector<Candidate>& found) {
  const auto last = stripes.begin() + std::min(wanted, kStripes) - 1;
  std::ranges::nth_element(stripes, last, {}, [](const Stripe& stripe) { return stripe.nearest.bound; });
  const double floor = std::min(last->nearest.bound, std::ranges::min(stripes, {}, &Stripe::floor).floor);
  for (const Stripe& stripe : stripes) {
    if (stripe.nearest.bound < floor) found.push_back(stripe.nearest);
  }
  found.push_back(Candidate::others(last->nearest.query, floor, 0));
}

}  // namespace

GroupSearch search_on_gpu(const Call& call, const Groups& groups) {
  if (needs_host(groups.items)) return search_by_tiles(call, groups);
  return
      [call, &groups, on_gpu = std::make_shared<const GpuGroups>(call, groups)](const GroupQueries& search) {
        std::vector<Candidate> candidates;
        const Gpu& gpu = on_gpu->gpu();
        for (Index first = 0, count = 0; first < std::ssize(search.groups); first += count) {
          search.stage.report(call, first);
          count = on_gpu->batch_size(search.groups.subspan(first));
          const Buffer<std::int32_t> batch(gpu, search.groups.subspan(first, count));
          const Buffer<Stripe> found(gpu, count * kStripes);
          find_in_stripes(gpu, on_gpu->view(), batch.data(), count, groups.size(),
                          on_gpu->link_with_members(batch, on_gpu->members()), search.ceiling, found.data());
          std::vector<Stripe> stripes = found.download();
          const auto choose = [&](Index i, std::vector<Candidate>& chosen) {
            choose_candidates(std::span(stripes).subspan(i * kStripes, kStripes),
                              search.wanted(std::ssize(groups[search.groups[first + i]])), chosen);
          };
          constexpr Index kQueriesPerTask = 64;
          std::ranges::copy(kernels::collect<Candidate>(call.device(), count, choose, kQueriesPerTask),
                            std::back_inserter(candidates));
        }
        return candidates;
      };
}

void fill_on_gpu(const Call& call, const Groups& groups, Range rows, LinkTriangle links) {
  if (needs_host(groups.items)) return fill_by_tiles(call, groups, rows, links);
  const GpuGroups on_gpu(call, groups);
  std::vector<std::int32_t> all(rows.end);
  std::iota(all.begin(), all.end(), 0);
  const auto work = [&](Index row) {
    return std::pow(groups.starts[row], 2) - std::pow(groups.starts[rows.begin], 2);
  };
  for (Range some{0, rows.begin}; some.end < rows.end;) {
    call.progress(kFillStage, work(some.end), work(rows.end));
    some = {some.end, some.end + on_gpu.batch_size(std::span(all).subspan(some.end))};
    const Buffer<std::int32_t> batch(on_gpu.gpu(), std::span(all).subspan(some.begin, some.size()));
    const Index earlier = groups.starts[some.end - 1];
    const Index first_cell = LinkTriangle::row_start(some.begin) * links.width;
    const Buffer<double> cells(on_gpu.gpu(), LinkTriangle::row_start(some.end) * links.width - first_cell);
    link_groups(on_gpu.gpu(), on_gpu.view(), some, on_gpu.link_with_members(batch, earlier), earlier,
                {cells.data(), links.width});
    cells.download({links.cells + first_cell, static_cast<std::size_t>(cells.size())});
  }
}

Index gpu_bytes(Index rows, Index columns) {
  constexpr Index kGroupBytes = sizeof(double) + sizeof(std::int32_t) + sizeof(Summary);
  const Index links =
      std::max(rows, std::min(kLinksInBatch, rows * rows));  // of members, and as many of groups
  return kernels::cuda::uploaded_bytes(rows, columns) + rows * kGroupBytes + 2 * links * Index{sizeof(Link)} +
         gpu_host_bytes(rows);
}

Index gpu_host_bytes(Index rows) {
  return std::min(rows, kMostQueriesInBatch) * kStripes * Index{sizeof(Stripe)};
}

}  // namespace trivet::linkage
