#include "plugins/lib/search/cuda/answers.hpp"

#include <mutex>
#include <set>

#include "plugins/lib/search/cuda/index/sort.hpp"
#include "plugins/lib/search/cuda/index/summaries.cuh"

namespace trivet::kernels::cuda {
namespace {

Buffer<Int> count_up(const Gpu& gpu, Index count) {
  Buffer<Int> numbers(gpu, count);
  for_each(gpu, count, [numbers = numbers.data()] __device__(Index i) { numbers[i] = static_cast<Int>(i); });
  return numbers;
}

template <class KeyOf>
void sort_by(const Gpu& gpu, Buffer<Int>& numbers, int bits, KeyOf key_of) {
  Buffer<Key> keys(gpu, numbers.size());
  for_each(gpu, numbers.size(), [=, keys = keys.data(), numbers = numbers.data()] __device__(Index i) {
    keys[i] = key_of(numbers[i]);
  });
  sort_by_key(gpu, keys, numbers, bits);
}

int bits_below(Index count) { return std::bit_width(static_cast<Key>(count - 1)); }

__device__ double reduced_under(Norm norm, const Rows& a, Index i, const Rows& b, Index j) {
  if (norm == Norm::kL2) return reduced_between<Norm::kL2>(a, i, b, j);
  return norm == Norm::kL1 ? reduced_between<Norm::kL1>(a, i, b, j) : reduced_between<Norm::kMax>(a, i, b, j);
}

struct SummaryOfSite {
  SiteFilter filter;

  __device__ SiteSummary operator()(Index site) const { return filter.summary_of(static_cast<Int>(site)); }
};

// Gives the batch its lists, free up to the limits, and has the finder fill them.
Answers<Int> filled_lists(const Gpu& gpu, const Finder& finder, Batch& batch, const double* limits) {
  const Index cells = Index{batch.count} * batch.k;
  Answers<Int> lists{{gpu, cells}, {gpu, cells}};
  batch.reduced = lists.reduced.data();
  batch.found = lists.numbers.data();
  for_each(gpu, cells, [=, batch = batch] __device__(Index cell) {
    batch.reduced[cell] = limits != nullptr ? limits[cell % batch.count] : kInfinity;
    batch.found[cell] = kNoRow;
  });
  finder.fill(gpu, batch);
  return lists;
}

}  // namespace

Answers<Index> rank_all_rows(const Gpu& gpu, const Rows& points, Index rows, const RowQueries& queries) {
  const Buffer<double> all_reduced(gpu, queries.count * rows);
  double* const reduced = all_reduced.data();
  for_each(gpu, all_reduced.size(), [=] __device__(Index pair) {
    const Index query = pair / rows;
    const bool own = queries.first_own_row >= 0 && pair % rows == queries.first_own_row + query;
    reduced[pair] = own ? kInfinity : reduced_under(queries.norm, queries.rows, query, points, pair % rows);
  });
  // Reduced distances have the order of their bits. Stable sorts go from the least important key to the most.
  Buffer<Int> pairs = count_up(gpu, all_reduced.size());
  for (const int shift : {0, 32}) {
    sort_by(gpu, pairs, 32, [=] __device__(Int pair) {
      return static_cast<Key>(__double_as_longlong(reduced[pair]) >> shift);
    });
  }
  sort_by(gpu, pairs, bits_below(queries.count),
          [=] __device__(Int pair) { return static_cast<Key>(pair / rows); });

  const Index cells = Index{queries.count} * queries.k;
  Answers<Index> answers{{gpu, cells}, {gpu, cells}};
  for_each(gpu, cells,
           [=, pairs = pairs.data(), found = answers.numbers.data(),
            found_reduced = answers.reduced.data()] __device__(Index cell) {
             const Int pair = pairs[cell / queries.k * rows + cell % queries.k];
             found[cell] = pair % rows;
             found_reduced[cell] = reduced[pair];
           });
  return answers;
}

Answers<Index> find_rows(const Gpu& gpu, const Finder& finder, const RowQueries& queries) {
  const SiteTable sites = finder.sites().table();
  Buffer<Int> homes = finder.homes(gpu, queries.rows, queries.count);
  Buffer<Int> order = count_up(gpu, queries.count);
  sort_by(gpu, order, sites.shape.depth,
          [=, homes = homes.data()] __device__(Int row) { return Key(homes[row] >> sites.shape.leaf_bits); });
  const Buffer<Int> sorted_homes(gpu, queries.count);
  for_each(gpu, queries.count,
           [homes = homes.data(), order = order.data(),
            sorted = sorted_homes.data()] __device__(Index place) { sorted[place] = homes[order[place]]; });
  Batch batch{.sites = sites,
              .norm = queries.norm,
              .queries = queries.rows,
              .count = queries.count,
              .k = queries.k,
              .rows = order.data(),
              .homes = sorted_homes.data(),
              .first_own_row = queries.first_own_row};
  const Answers<Int> lists = filled_lists(gpu, finder, batch, nullptr);

  Answers<Index> answers{{gpu, lists.reduced.size()}, {gpu, lists.reduced.size()}};
  for_each(gpu, batch.count,
           [=, rows = answers.numbers.data(), reduced = answers.reduced.data()] __device__(Index place) {
             const Index first = Index{batch.rows[place]} * batch.k;
             batch.list(static_cast<Int>(place)).empty_into([&](Int rank, Entry entry) {
               rows[first + rank] = entry.row;
               reduced[first + rank] = entry.reduced;
             });
           });
  return answers;
}

Answers<Int> find_sites(const Gpu& gpu, const Finder& finder, const SiteQueries& queries) {
  const SiteTable sites = finder.sites().table();
  const Buffer<Int> rows(gpu, queries.count);
  for_each(gpu, queries.count, [=, rows = rows.data()] __device__(Index place) {
    rows[place] = sites.site_rows[queries.sites[place]];
  });
  Batch batch{.sites = sites,
              .norm = queries.norm,
              .queries = sites.points,
              .count = queries.count,
              .k = queries.k,
              .rows = rows.data(),
              .homes = queries.sites,
              .for_sites = true,
              .filter = queries.filter,
              .groups = queries.groups};
  const Answers<Int> lists = filled_lists(gpu, finder, batch, queries.limits);

  Answers<Int> answers{{gpu, lists.reduced.size()}, {gpu, lists.reduced.size()}};
  for_each(gpu, batch.count,
           [=, found = answers.numbers.data(), reduced = answers.reduced.data()] __device__(Index place) {
             batch.list(static_cast<Int>(place)).empty_into([&](Int rank, Entry entry) {
               const bool free = entry.row == kNoRow;
               found[place * batch.k + rank] = free ? -1 : batch.sites.row_sites[entry.row];
               reduced[place * batch.k + rank] = free ? kInfinity : entry.reduced;
             });
           });
  return answers;
}

Buffer<SiteSummary> summarise_sites(const Gpu& gpu, const TreeShape& shape, const SiteFilter& filter) {
  return summarise<SiteSummary>(gpu, shape, SummaryOfSite{filter});
}

void load_search_kernels(const Gpu& gpu) {
  static std::mutex mutex;
  static std::set<int> loaded;
  const std::scoped_lock lock(mutex);
  if (loaded.contains(gpu.device().raw().ordinal)) return;
  load_kernels();
  load_sort(gpu);
  loaded.insert(gpu.device().raw().ordinal);
}

}  // namespace trivet::kernels::cuda
