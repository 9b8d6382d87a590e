// The queries of all ranks in one list, rank after rank. Each rank's are a range of rows.
#pragma once

#include <algorithm>
#include <vector>

#include "trivet/communicator.hpp"

namespace trivet::kernels {

class AllQueries {
 public:
  AllQueries(const Communicator& ranks, Range mine) : ranges_(ranks.one_of_each(mine)) {
    for (const Range& range : ranges_) starts_.push_back(starts_.back() + range.size());
  }

  [[nodiscard]] Index size() const { return starts_.back(); }
  [[nodiscard]] Range places_of(Index rank) const { return {starts_[rank], starts_[rank + 1]}; }
  [[nodiscard]] Index rank_of(Index place) const {
    return std::ranges::upper_bound(starts_, place) - starts_.begin() - 1;
  }
  [[nodiscard]] std::int32_t row(Index place) const {
    const Index rank = rank_of(place);
    return static_cast<std::int32_t>(ranges_[rank].begin + place - starts_[rank]);
  }

 private:
  std::vector<Range> ranges_;
  std::vector<Index> starts_{0};
};

}  // namespace trivet::kernels
