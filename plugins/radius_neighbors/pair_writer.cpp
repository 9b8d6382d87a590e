#include "plugins/radius_neighbors/pair_writer.hpp"

#include <numeric>

#include "plugins/lib/base/collect.hpp"

namespace trivet::radius_neighbors {
namespace {

// The processor follows a longer list by itself.
constexpr std::size_t kLongestWaiting = 32;
constexpr std::size_t kMostWaiting = 32;

template <class T>
[[gnu::always_inline]] inline void prefetch_cells(std::span<T> cells, Range range) {
  if (cells.empty()) return;
  for (const Index cell : {range.begin, (range.begin + range.end) / 2, range.end - 1})
    __builtin_prefetch(&cells[cell], 1);
}

}  // namespace

PairWriter::PairWriter(const Call& call, std::span<const Index> counts)
    : call_(call), starts_(std::ssize(counts) + 1), waiting_(call.device().workers()) {
  const Index queries = std::ssize(counts);
  starts_[0] = 0;
  std::partial_sum(counts.begin(), counts.end(), &starts_[1]);
  if (call.wanted("graph")) graph_.emplace(call, queries, [&](Index query) { return starts_[query]; });
  if (!call.wanted("pairs")) return;
  const Table pairs = call.make_table("pairs", starts_[queries],
                                      {{"query", TRIVET_INT64}, {"row", TRIVET_INT64}, {"distance"}});
  rows_ = pairs[1].cells<Index>();
  distances_ = pairs[2].cells<double>();
  kernels::for_all(call.device(), queries, [&, first = pairs[0].cells<Index>().data()](Index query) {
    std::fill_n(first + starts_[query], counts[query], query);
  });
}

void PairWriter::write(Index query, List list, int worker) {
  if (list.empty()) return;
  if (list.size() > kLongestWaiting) return write_now(query, list, worker);
  Waiting& waiting = waiting_[worker];
  __builtin_prefetch(&starts_[query]);
  waiting.queries.push_back(query);
  waiting.lists.insert(waiting.lists.end(), list.begin(), list.end());
  if (waiting.queries.size() == kMostWaiting) write_waiting(worker);
}

void PairWriter::write_waiting(int worker) {
  Waiting& waiting = waiting_[worker];
  for (const Index query : waiting.queries) {
    const Range pairs{starts_[query], starts_[query + 1]};
    prefetch_cells(rows_, pairs);
    prefetch_cells(distances_, pairs);
    if (!graph_) continue;
    prefetch_cells(graph_->graph().row_offsets, {query, query + 1});
    prefetch_cells(graph_->graph().column_indices, pairs);
    prefetch_cells(graph_->graph().values, pairs);
  }
  List left = waiting.lists;
  for (const Index query : waiting.queries) {
    const Index count = starts_[query + 1] - starts_[query];
    write_now(query, left.first(count), worker);
    left = left.subspan(count);
  }
  waiting.queries.clear();
  waiting.lists.clear();
}

void PairWriter::write_now(Index query, List list, int worker) {
  if (graph_) graph_->write(query, worker, [&](Index i) { return list[i]; });
  if (rows_.empty()) return;
  Index pair = starts_[query];
  for (const kernels::Neighbor& neighbor : list) {
    rows_[pair] = neighbor.row();
    distances_[pair++] = neighbor.reduced();
  }
}

void PairWriter::complete() {
  for (int worker = 0; worker < std::ssize(waiting_); ++worker) write_waiting(worker);
  const Communicator ranks = call_.communicator();
  std::vector<Index> written;
  for (int rank = 0; rank < ranks.ranks(); ++rank) {
    const Range share = ranks.share(starts_.size() - 1, rank);
    written.push_back(starts_[share.end] - starts_[share.begin]);
  }
  const auto share_out = [&](auto cells) {
    if (!cells.empty()) ranks.complete_parts(cells, written);
  };
  share_out(rows_);
  share_out(distances_);
  if (!graph_) return;
  share_out(graph_->graph().column_indices);
  share_out(graph_->graph().values);
}

}  // namespace trivet::radius_neighbors
