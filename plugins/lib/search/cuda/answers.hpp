// Finds the k nearest rows or sites of one batch of queries, from and into the GPU's memory: by sorting all
// distances, or by having a Finder fill a heap for each query.
#pragma once

#include "plugins/lib/search/cuda/index/batch.hpp"

namespace trivet::kernels::cuda {

// k cells a query, in order of (reduced distance, row).
template <class Number>
struct Answers {
  Buffer<Number> numbers;
  Buffer<double> reduced;
};

// The batch gives the norm, the queries, their count, k and first_own_row.
//
// Sorts the reduced distances to all `rows` points. For a few queries, or a huge k, that beats any index.
// There must be fewer than 2^31 pairs.
Answers<Index> rank_all_rows(const Gpu& gpu, const Rows& points, Index rows, Batch batch);

Answers<Index> find_rows(const Gpu& gpu, const Finder& finder, Batch batch);
// Here the batch gives the norm, the count, k, the queries as `homes`, and the filter. `limits` may be null.
Answers<Int> find_sites(const Gpu& gpu, const Finder& finder, Batch batch, const double* limits);

// The first halves of those two. They give the batch its sites, and point it at the buffers that they return.
struct Places {
  Buffer<Int> rows;
  Buffer<Int> homes;
};
Places place_rows(const Gpu& gpu, const Finder& finder, Batch& batch);
Places place_sites(const Gpu& gpu, const Finder& finder, Batch& batch);

Buffer<SiteSummary> summarise_sites(const Gpu& gpu, const TreeShape& shape, const SiteFilter& filter);

// Loads the engine's kernels, once for each GPU.
void load_search_kernels(const Gpu& gpu);

}  // namespace trivet::kernels::cuda
