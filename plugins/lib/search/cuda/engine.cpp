#include "plugins/lib/search/cuda/engine.hpp"

#include <mutex>
#include <optional>

#include "plugins/lib/search/cuda/answers.hpp"
#include "plugins/lib/search/cuda/costs.hpp"
#include "plugins/lib/search/cuda/range_searcher.hpp"
#include "plugins/lib/search/cuda/upload.hpp"
#include "plugins/lib/search/point_index.hpp"
#include "trivet/memory.hpp"

namespace trivet::kernels {
namespace cuda {
namespace {

template <class Number>
void download(const Call& call, const Gpu& gpu, const Answers<Number>& answers, Index first,
              std::span<Number> numbers, std::span<double> reduced) {
  const Transfer transfer(call, gpu);
  answers.numbers.download(numbers.subspan(first, answers.numbers.size()));
  answers.reduced.download(reduced.subspan(first, answers.reduced.size()));
}

Gpu start(const Call& call, const Points& points) {
  const Phase phase(call, "start");
  const Gpu gpu(call.device());
  const SearchCosts costs{{.rows = points.rows(), .columns = points.columns()}, slowdown_of(call)};
  load_search_kernels(gpu);
  gpu.reserve(costs.index_bytes());
  return gpu;
}

class GpuIndex : public PointIndex {
 public:
  GpuIndex(const Call& call, const Gpu& gpu, const Points& points, Index queries, Method method)
      : PointIndex(points),
        expected_queries_(queries),
        method_(method),
        cells_(upload_points(call, gpu, points, {0, points.rows()})) {
    if (queries != kManyQueries) return;
    const Sites& sites = finder(call, gpu, queries).sites();
    const Transfer transfer(call, gpu);
    site_rows_.resize(sites.site_rows().size());
    row_sites_.resize(points.rows());
    sites.site_rows().download(site_rows_);
    sites.row_sites().download(row_sites_);
  }

  void search_rows(const Call& call, const PointSearch& search, std::span<Index> rows,
                   std::span<double> reduced) const override {
    if (search.range.size() == 0) return;
    const Gpu gpu(call.device());
    const SearchShape shape = shape_of(search.range.size(), search.k);
    const Finder* index = ranks_all(call, shape) ? nullptr : &finder(call, gpu, shape.queries);
    for_each_batch(call, gpu, shape, index == nullptr, search.stage, [&](Range batch) {
      const Range numbers{search.range.begin + batch.begin, search.range.begin + batch.end};
      Batch queries{
          .norm = shape.norm, .count = static_cast<Int>(batch.size()), .k = static_cast<Int>(shape.k)};
      std::optional<Buffer<std::byte>> cells;
      if (search.queries != nullptr) {
        queries.queries = rows_like(*search.queries,
                                    cells.emplace(upload_points(call, gpu, *search.queries, numbers)).data());
      } else {
        queries.queries = own_rows(numbers.begin);
        queries.first_own_row = numbers.begin;
      }
      download(call, gpu,
               index != nullptr ? find_rows(gpu, *index, queries)
                                : rank_all_rows(gpu, own_rows(0), shape.rows, queries),
               batch.begin * shape.k, rows, reduced);
    });
  }

  [[nodiscard]] std::span<const Int> site_rows() const override { return site_rows_; }
  [[nodiscard]] std::span<const Int> row_sites() const override { return row_sites_; }

  void nearest_sites(const Call& call, const SiteSearch& search, std::span<Int> sites,
                     std::span<double> reduced) const override {
    if (search.sites.empty()) return;
    const Gpu gpu(call.device());
    const SearchShape shape = shape_of(std::ssize(search.sites), search.k);
    const Finder& index = finder(call, gpu, shape.queries);
    const TreeShape& tree = index.sites().tree().shape();
    const UploadedFilter filter(call, gpu, search.filter, tree.sites, shape.queries);
    const Buffer<Int> own = upload(call, gpu, search.sites.data(), shape.queries);
    const Buffer<double> limits = upload(call, gpu, search.limits.data(), std::ssize(search.limits));
    const Buffer<SiteSummary> groups = search.filter.needs_summaries()
                                           ? summarise_sites(gpu, tree, filter.from(0))
                                           : Buffer<SiteSummary>(gpu, 0);
    for_each_batch(call, gpu, shape, false, search.stage, [&](Range batch) {
      const Batch queries{.norm = shape.norm,
                          .count = static_cast<Int>(batch.size()),
                          .k = static_cast<Int>(shape.k),
                          .homes = own.data() + batch.begin,
                          .filter = filter.from(batch.begin),
                          .groups = data_or_null(groups)};
      download(call, gpu, find_sites(gpu, index, queries, data_or_null(limits, batch.begin)),
               batch.begin * shape.k, sites, reduced);
    });
  }

  [[nodiscard]] std::unique_ptr<RangeSearcher> make_range_searcher(const Call& call) const override {
    return make_gpu_searcher(points(), finder(call, Gpu(call.device()), 1));
  }

 private:
  [[nodiscard]] SearchShape shape_of(Index queries, Index k) const {
    return {points().rows(), points().columns(), queries, k, points().norm()};
  }

  [[nodiscard]] Rows own_rows(Index first) const {
    return rows_like(points(), cells_.data() + first * points().row_bytes());
  }

  [[nodiscard]] bool ranks_all(const Call& call, SearchShape shape) const {
    if (method_ != Method::kFastest) return method_ == Method::kRankAll;
    const std::scoped_lock lock(building_);
    if (finder_ == nullptr) shape.queries = std::max(shape.queries, expected_queries_);
    return SearchCosts{shape, slowdown_of(call)}.ranking_all_is_faster(finder_ != nullptr);
  }

  // Builds it on first use.
  const Finder& finder(const Call& call, const Gpu& gpu, Index queries) const {
    const std::scoped_lock lock(building_);
    if (finder_ != nullptr) return *finder_;
    const Phase phase(call, "index");
    if (points().columns() <= kMostTreeColumns) {
      finder_ = tree_finder(gpu, own_rows(0), points().rows());
    } else {
      const bool with_axes =
          SearchCosts{shape_of(std::max(queries, expected_queries_), 1), slowdown_of(call)}.axes_repay();
      finder_ = tile_finder(gpu, own_rows(0), points().rows(), Sketcher(points(), !with_axes));
    }
    gpu.wait();
    return *finder_;
  }

  Index expected_queries_;
  Method method_;
  Buffer<std::byte> cells_;
  mutable std::mutex building_;
  mutable std::unique_ptr<Finder> finder_;
  RawVector<Int> site_rows_;
  RawVector<Int> row_sites_;
};

}  // namespace

std::unique_ptr<SearchIndex> make_index(const Call& call, const Points& points, Index queries,
                                        Method method) {
  return std::make_unique<GpuIndex>(call, start(call, points), points, queries, method);
}

}  // namespace cuda

const SearchEngine& cuda_search() {
  static constexpr SearchEngine kEngine{.index =
                                            [](const Call& call, const RowSet& rows, Index queries) {
                                              return cuda::make_index(call, as_points(rows), queries,
                                                                      cuda::Method::kFastest);
                                            },
                                        .estimate = cuda::estimate_search};
  return kEngine;
}

}  // namespace trivet::kernels
