#include <algorithm>

#include "plugins/lib/search/cuda/answers.hpp"
#include "plugins/lib/search/cuda/costs.hpp"
#include "plugins/lib/search/cuda/index/summaries.cuh"
#include "plugins/lib/search/cuda/range_searcher.hpp"
#include "plugins/lib/search/cuda/upload.hpp"
#include "plugins/lib/search/join_rounds.hpp"
#include "plugins/lib/search/shortlist.hpp"

namespace trivet::kernels::cuda {
namespace {

struct WeightOfSite {
  const double* weights;

  __device__ NodeWeight operator()(Index site) const { return {weights[site]}; }
};

struct TreeWeights {
  TreeWeights(const Gpu& gpu, const TreeShape& shape, Buffer<double> weights)
      : of_sites(std::move(weights)),
        of_nodes(summarise<NodeWeight>(gpu, shape, WeightOfSite{of_sites.data()})) {}

  [[nodiscard]] Gathering up_to(double cap) const {
    return {.weights = of_sites.data(), .node_weights = of_nodes.data(), .cap = cap};
  }

  Buffer<double> of_sites;
  Buffer<NodeWeight> of_nodes;
};

Buffer<double> site_sizes(const Gpu& gpu, const SiteTable& sites, Index rows) {
  Buffer<double> sizes(gpu, sites.shape.sites);
  sizes.zero();
  for_each(gpu, rows,
           [=, sizes = sizes.data()] __device__(Index row) { atomicAdd(sizes + sites.row_sites[row], 1.0); });
  return sizes;
}

// Walks a batch that has its places, and returns the totals of its gathering.
Buffer<double> gather_within(const Gpu& gpu, const Finder& finder, Batch batch, double limit) {
  const Buffer<double> limits(gpu, batch.count);
  Buffer<double> totals(gpu, batch.count);
  totals.zero();
  batch.k = 1;
  batch.reduced = limits.data();
  batch.gathering.totals = totals.data();
  for_each(gpu, batch.count, [=, limits = limits.data()] __device__(Index place) { limits[place] = limit; });
  finder.fill(gpu, batch);
  return totals;
}

// Any k sites that pass the batch's filter, for each of its sites; padded with -1.
Buffer<Int> any_sites_within(const Gpu& gpu, const Finder& finder, Batch batch, Index k, double limit) {
  const Places places = place_sites(gpu, finder, batch);
  const Buffer<Index> starts(gpu, batch.count + 1);
  const Buffer<Entry> listed(gpu, batch.count * k);
  for_each(gpu, starts.size(), [=, starts = starts.data()] __device__(Index i) { starts[i] = i * k; });
  batch.gathering = {.starts = starts.data(), .listed = listed.data()};
  const Buffer<double> filled = gather_within(gpu, finder, batch, limit);
  Buffer<Int> sites(gpu, listed.size());
  for_each(gpu, sites.size(),
           [=, sites = sites.data(), filled = filled.data(), listed = listed.data(),
            row_sites = batch.sites.row_sites] __device__(Index cell) {
             sites[cell] =
                 static_cast<double>(cell % k) < filled[cell / k] ? row_sites[listed[cell].row] : -1;
           });
  return sites;
}

class GpuSearcher final : public RangeSearcher {
 public:
  GpuSearcher(const Points& points, const Finder& finder) : points_(points), finder_(finder) {}

  void list_rows(const Call& call, const RangeSearch& search, const FoundVisitor& visit) const override {
    const Gpu gpu(call.device());
    std::vector<Index> counts(search.range.size());
    count_rows(call, {search.queries, search.range, search.limit, search.cap, {}}, counts);
    if (counts.empty()) return;
    // The host holds them too: as many as one of its workers might, and two for each query.
    const Index most_pairs = std::min(kMostOpenLists * std::ranges::max(counts) + 2 * std::ssize(counts),
                                      gpu.free_bytes(call) / 4 / Index{sizeof(Entry)});
    in_batches(call, gpu, search.stage, search.range.size(), [&](Range batch) {
      for (Index next = batch.begin; next < batch.end;) {
        const Index first = search.range.begin + next;
        std::vector<Index> starts{0, counts[next++]};
        while (next < batch.end && starts.back() + counts[next] <= most_pairs)
          starts.push_back(starts.back() + counts[next++]);
        list_some(call, gpu, search, first, starts, visit);
      }
    });
  }

  void count_rows(const Call& call, const RangeSearch& search, std::span<Index> counts) const override {
    const Gpu gpu(call.device());
    const TreeWeights sizes(gpu, shape(), site_sizes(gpu, finder_.sites().table(), points_.rows()));
    in_batches(call, gpu, search.stage, search.range.size(), [&](Range batch) {
      const Range rows{search.range.begin + batch.begin, search.range.begin + batch.end};
      const Buffer<double> totals =
          gather_for_rows(call, gpu, search, rows, sizes.up_to(static_cast<double>(search.cap)));
      const Transfer transfer(call, gpu);
      std::ranges::transform(totals.download(), &counts[batch.begin],
                             [&](double total) { return std::min(search.cap, static_cast<Index>(total)); });
    });
  }

  void weigh_sites(const Call& call, const WeightSearch& search, std::span<double> totals) const override {
    const Gpu gpu(call.device());
    const TreeWeights weights(gpu, shape(), upload(call, gpu, search.weights.data(), shape().sites));
    in_batches(call, gpu, search.stage, std::ssize(search.sites), [&](Range range) {
      const Buffer<Int> own = upload(call, gpu, &search.sites[range.begin], range.size());
      Batch batch = batch_of(range);
      batch.homes = own.data();
      batch.gathering = weights.up_to(search.cap);
      const Places places = place_sites(gpu, finder_, batch);
      const Buffer<double> sums = gather_within(gpu, finder_, batch, search.limit);
      const Transfer transfer(call, gpu);
      sums.download(totals.subspan(range.begin, range.size()));
    });
  }

  void join_sites(const Call& call, const JoinSearch& search, DisjointSets& sets) const override {
    join_in_rounds(
        call, search,
        [&](const SiteSearch& asked, std::span<Int> found) { find_any_sites(call, asked, found); }, sets);
  }

 private:
  [[nodiscard]] const TreeShape& shape() const { return finder_.sites().tree().shape(); }
  [[nodiscard]] Batch batch_of(Range queries) const {
    return {.norm = points_.norm(), .count = static_cast<Int>(queries.size())};
  }

  template <class Answer>
  void in_batches(const Call& call, const Gpu& gpu, const Stage& stage, Index queries,
                  const Answer& answer) const {
    const SearchShape usual{points_.rows(), points_.columns(), queries, kUsualNeighbors, points_.norm()};
    if (queries > 0) for_each_batch(call, gpu, usual, false, stage, answer);
  }

  Buffer<double> gather_for_rows(const Call& call, const Gpu& gpu, const RangeSearch& search, Range rows,
                                 const Gathering& gathering) const {
    const Points& queries = search.queries != nullptr ? *search.queries : points_;
    const Buffer<std::byte> cells = upload_points(call, gpu, queries, rows);
    Batch batch = batch_of(rows);
    batch.queries = rows_like(queries, cells.data());
    batch.gathering = gathering;
    const Places places = place_rows(gpu, finder_, batch);
    return gather_within(gpu, finder_, batch, search.limit);
  }

  // The lists of the queries from `first` on, which fill the room that `starts` gives them.
  void list_some(const Call& call, const Gpu& gpu, const RangeSearch& search, Index first,
                 std::span<const Index> starts, const FoundVisitor& visit) const {
    constexpr Index kListsPerTask = 64;
    const Range rows{first, first + std::ssize(starts) - 1};
    const Buffer<Index> placed = upload(call, gpu, starts.data(), std::ssize(starts));
    const Buffer<Entry> listed(gpu, starts.back());
    gather_for_rows(call, gpu, search, rows, {.starts = placed.data(), .listed = listed.data()});
    RawVector<Entry> entries(listed.size());
    {
      const Transfer transfer(call, gpu);
      listed.download(entries);
    }
    call.device().for_ranges(rows.size(), kListsPerTask, [&](Range range, int worker) {
      call.check_stop();
      std::vector<Neighbor> list;
      for (Index i = range.begin; i < range.end; ++i) {
        list.clear();
        for (Index cell = starts[i]; cell < starts[i + 1]; ++cell)
          list.push_back(Neighbor::at(entries[cell].reduced, entries[cell].row, 0));
        visit(first + i, list, worker);
      }
    });
  }

  void find_any_sites(const Call& call, const SiteSearch& search, std::span<Int> found) const {
    const Gpu gpu(call.device());
    const Index queries = std::ssize(search.sites);
    const UploadedFilter filter(call, gpu, search.filter, shape().sites, queries);
    const Buffer<Int> own = upload(call, gpu, search.sites.data(), queries);
    const Buffer<SiteSummary> groups = summarise_sites(gpu, shape(), filter.from(0));
    in_batches(call, gpu, search.stage, queries, [&](Range range) {
      Batch batch = batch_of(range);
      batch.homes = own.data() + range.begin;
      batch.filter = filter.from(range.begin);
      batch.groups = groups.data();
      const Buffer<Int> sites = any_sites_within(gpu, finder_, batch, search.k, search.limits[0]);
      const Transfer transfer(call, gpu);
      sites.download(found.subspan(range.begin * search.k, sites.size()));
    });
  }

  const Points& points_;
  const Finder& finder_;
};

}  // namespace

std::unique_ptr<RangeSearcher> make_gpu_searcher(const Points& points, const Finder& finder) {
  return std::make_unique<GpuSearcher>(points, finder);
}

}  // namespace trivet::kernels::cuda
