// The time and memory that a search is expected to take. They choose the method and size the batches.
#pragma once

#include "plugins/lib/base/cuda/gpu.hpp"
#include "plugins/lib/base/cuda/speed.hpp"
#include "plugins/lib/search/search.hpp"

namespace trivet::kernels::cuda {

struct SearchCosts {
  SearchShape shape;
  Slowdown slowdown;

  // Whether to sort all reduced distances. `indexed` says that an index is there already.
  [[nodiscard]] bool ranking_all_is_faster(bool indexed) const;
  // Whether sorting the sites along principal axes repays finding those.
  [[nodiscard]] bool axes_repay() const;
  // How many queries to take at once: at least one.
  [[nodiscard]] Index batch_size(bool ranking_all, Index free_bytes) const;
  // The most of the GPU's memory that the points take, with their index or while it is built.
  [[nodiscard]] Index index_bytes() const;
};

// Calls answer(range) for the shape's queries, counted from 0. There is at least one.
template <class Answer>
void for_each_batch(const Call& call, const Gpu& gpu, const SearchShape& shape, bool ranking_all,
                    const Stage& stage, const Answer& answer) {
  const Index size = SearchCosts{shape, slowdown_of(call)}.batch_size(ranking_all, gpu.free_bytes(call));
  for (Index first = 0; first < shape.queries; first += size) {
    stage.report(call, first);
    answer(Range{first, std::min(first + size, shape.queries)});
  }
}

Estimate estimate_search(const Call& call, const SearchShape& shape);

}  // namespace trivet::kernels::cuda
