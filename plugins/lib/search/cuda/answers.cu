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

Buffer<Int> gather(const Gpu& gpu, const Int* items, const Int* places, Index count) {
  Buffer<Int> gathered(gpu, count);
  for_each(gpu, count, [=, out = gathered.data()] __device__(Index i) { out[i] = items[places[i]]; });
  return gathered;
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

struct SummaryOfSite {
  SiteFilter filter;

  __device__ SiteSummary operator()(Index site) const { return filter.summary_of(static_cast<Int>(site)); }
};

// Gives the batch its lists, free up to the limits, has the finder fill them, and sorts each.
template <class Number>
Answers<Number> answer(const Gpu& gpu, const Finder& finder, Batch batch, const double* limits) {
  const Index cells = Index{batch.count} * batch.k;
  const Answers<Int> lists{{gpu, cells}, {gpu, cells}};
  batch.reduced = lists.reduced.data();
  batch.found = lists.numbers.data();
  for_each(gpu, cells, [=] __device__(Index cell) {
    batch.reduced[cell] = limits != nullptr ? limits[cell % batch.count] : kInfinity;
    batch.found[cell] = kNoRow;
  });
  finder.fill(gpu, batch);
  Answers<Number> answers{{gpu, cells}, {gpu, cells}};
  for_each(
      gpu, batch.count,
      [=, found = answers.numbers.data(), reduced = answers.reduced.data()] __device__(Index place) {
        const Index first = Index{batch.answer_of(static_cast<Int>(place))} * batch.k;
        batch.list(static_cast<Int>(place)).empty_into([&](Int rank, Entry entry) {
          const bool free = entry.row == kNoRow;
          found[first + rank] = free ? -1 : batch.for_sites ? batch.sites.row_sites[entry.row] : entry.row;
          reduced[first + rank] = free ? kInfinity : entry.reduced;
        });
      });
  return answers;
}

}  // namespace

Answers<Index> rank_all_rows(const Gpu& gpu, const Rows& points, Index rows, Batch batch) {
  const Buffer<double> all_reduced(gpu, batch.count * rows);
  double* const reduced = all_reduced.data();
  for_each(gpu, all_reduced.size(), [=] __device__(Index pair) {
    const Index query = pair / rows;
    const bool own = batch.first_own_row >= 0 && pair % rows == batch.first_own_row + query;
    reduced[pair] = own ? kInfinity : reduced_between(batch.norm, batch.queries, query, points, pair % rows);
  });
  // Reduced distances have the order of their bits. Stable sorts go from the least important key to the most.
  Buffer<Int> pairs = count_up(gpu, all_reduced.size());
  for (const int shift : {0, 32}) {
    sort_by(gpu, pairs, 32, [=] __device__(Int pair) {
      return static_cast<Key>(__double_as_longlong(reduced[pair]) >> shift);
    });
  }
  sort_by(gpu, pairs, bits_below(batch.count),
          [=] __device__(Int pair) { return static_cast<Key>(pair / rows); });

  const Index cells = Index{batch.count} * batch.k;
  Answers<Index> answers{{gpu, cells}, {gpu, cells}};
  for_each(gpu, cells,
           [=, pairs = pairs.data(), found = answers.numbers.data(),
            found_reduced = answers.reduced.data()] __device__(Index cell) {
             const Int pair = pairs[cell / batch.k * rows + cell % batch.k];
             found[cell] = pair % rows;
             found_reduced[cell] = reduced[pair];
           });
  return answers;
}

Places place_rows(const Gpu& gpu, const Finder& finder, Batch& batch) {
  batch.sites = finder.sites().table();
  const TreeShape shape = batch.sites.shape;
  Buffer<Int> homes = finder.homes(gpu, batch.queries, batch.count);
  Buffer<Int> order = count_up(gpu, batch.count);
  sort_by(gpu, order, shape.depth,
          [=, homes = homes.data()] __device__(Int row) { return Key(homes[row] >> shape.leaf_bits); });
  Buffer<Int> sorted_homes = gather(gpu, homes.data(), order.data(), batch.count);
  batch.rows = order.data();
  batch.homes = sorted_homes.data();
  return {std::move(order), std::move(sorted_homes)};
}

Places place_sites(const Gpu& gpu, const Finder& finder, Batch& batch) {
  batch.sites = finder.sites().table();
  Buffer<Int> rows = gather(gpu, batch.sites.site_rows, batch.homes, batch.count);
  batch.queries = batch.sites.points;
  batch.rows = rows.data();
  batch.for_sites = true;
  return {std::move(rows), {gpu, 0}};
}

Answers<Index> find_rows(const Gpu& gpu, const Finder& finder, Batch batch) {
  const Places places = place_rows(gpu, finder, batch);
  return answer<Index>(gpu, finder, batch, nullptr);
}

Answers<Int> find_sites(const Gpu& gpu, const Finder& finder, Batch batch, const double* limits) {
  const Places places = place_sites(gpu, finder, batch);
  return answer<Int>(gpu, finder, batch, limits);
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
