// Redistributes the queries among the ranks in the index's spatial order, and returns the answers to the
// ranks that asked. Only queries that lie near each other share the work of their search.
#pragma once

#include "plugins/lib/base/radix_sort.hpp"
#include "plugins/lib/search/ranks/all_queries.hpp"
#include "trivet/call.hpp"

namespace trivet::kernels {

class QueryExchange {
 public:
  // `sites` has a site near each of this rank's queries. They are dealt in turn, `packet` at a time.
  QueryExchange(const Call& call, const AllQueries& all, const Buffer<KeyedItem>& sites, int site_bits,
                Index packet);

  // This rank's new queries, in spatial order: the row of each, and the place for its answer.
  [[nodiscard]] Index size() const { return std::ssize(rows_); }
  [[nodiscard]] std::int32_t row(Index query) const { return rows_[query]; }
  [[nodiscard]] Index place(Index query) const { return places_[query]; }

  // Sends the answers to the ranks that asked, and writes those for this one in their own order.
  template <class T>
  void hand_back(std::span<const T> answers, Index k, std::span<T> own) const;

 private:
  Call call_;
  std::vector<std::int32_t> rows_;
  std::vector<std::int32_t> places_;
  std::vector<Index> sent_;            // queries for each rank
  std::vector<Index> received_;        // from each
  std::vector<std::int32_t> arrival_;  // for each answer received, its place among this rank's own
};

}  // namespace trivet::kernels
