// Divides searches from sites among the ranks. Their cost follows the density, which changes slowly along the
// sites' order, so the ranks take short runs of them in turn.
#pragma once

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "plugins/lib/base/buffer.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

// Every rank calls it with the same sites, and gets `width` cells for each. It calls answer(sites, cells)
// once, for this rank's, which may be none.
template <class T, class Answer>
Buffer<T> answer_in_turns(const Call& call, std::span<const std::int32_t> sites, Index width,
                          const Answer& answer) {
  const Communicator ranks = call.communicator();
  const Index count = std::ssize(sites);
  Buffer<T> answers(count * width);
  if (ranks.ranks() == 1) {
    answer(sites, answers.span());
    return answers;
  }
  constexpr Index kLeastTurns = 4;
  constexpr Index kLongestRun = 512;  // a packet or two
  const Index run = std::min(kLongestRun, count / (kLeastTurns * ranks.ranks()) + 1);
  const auto for_each_run = [&](int rank, const auto& visit) {
    for (Index first = rank * run; first < count; first += ranks.ranks() * run)
      visit(first, std::min(run, count - first));
  };
  std::vector<Index> cell_counts(ranks.ranks());
  for (int rank = 0; rank < ranks.ranks(); ++rank)
    for_each_run(rank, [&](Index /*first*/, Index size) { cell_counts[rank] += size * width; });
  Buffer<std::int32_t> mine(cell_counts[ranks.rank()] / width);
  std::int32_t* place = mine.data();
  for_each_run(ranks.rank(),
               [&](Index first, Index size) { place = std::copy_n(&sites[first], size, place); });
  Buffer<T> cells(count * width);  // rank after rank
  const Index before = std::reduce(cell_counts.begin(), cell_counts.begin() + ranks.rank());
  answer(std::span<const std::int32_t>(mine.span()), cells.span().subspan(before, mine.size() * width));
  ranks.complete_parts(cells.span(), cell_counts);
  const T* next = cells.data();
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    for_each_run(rank, [&](Index first, Index size) {
      std::copy_n(next, size * width, &answers[first * width]);
      next += size * width;
    });
  }
  return answers;
}

}  // namespace trivet::kernels
