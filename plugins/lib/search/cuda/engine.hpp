// Exact nearest-neighbour search on an NVIDIA GPU.
//
// In few dimensions it walks a kd-tree (tree_finder.cu). In many it skips tiles by their boxes, filters the
// rest in low precision and rechecks in float64 (tile_walk.cuh, bounds.hpp). For a few queries or a huge k it
// sorts all reduced distances (answers.cu). The points must fit the GPU's memory; queries go through in
// batches.
#pragma once

#include "plugins/lib/distance/points.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::kernels {

const SearchEngine& cuda_search();

namespace cuda {

// How nearest_rows() works. The answers are the same; the engine's own indexes take the fastest.
enum class Method { kFastest, kIndex, kRankAll };

std::unique_ptr<SearchIndex> make_index(const Call& call, const Points& points, Index queries, Method method);

}  // namespace cuda
}  // namespace trivet::kernels
