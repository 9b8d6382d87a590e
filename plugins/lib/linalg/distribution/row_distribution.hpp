// Which MPI rank holds which rows of a distributed matrix or vector, and how work is balanced among the
// ranks.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "trivet/communicator.hpp"
#include "trivet/memory.hpp"

namespace trivet::linalg {

// For work that a rank does by itself.
Communicator lone_rank();

bool on_any_rank(const Communicator& ranks, bool mine);
double sum_over(const Communicator& ranks, double mine);

// A rank for each job, so that the loads come out even: the longest job first (Graham 1969).
struct LoadBalance {
  LoadBalance(std::span<const double> loads, int ranks);

  std::vector<std::int32_t> owners;
  double excess = 1;  // the largest load, as a multiple of the mean
};

// Items that are numbered rank after rank.
class RankRanges {
 public:
  RankRanges(const Communicator& ranks, std::vector<Index> counts);

  [[nodiscard]] const Communicator& ranks() const { return ranks_; }
  [[nodiscard]] Range of(int rank) const { return {firsts_[rank], firsts_[rank + 1]}; }
  [[nodiscard]] Range mine() const { return of(ranks_.rank()); }
  [[nodiscard]] Index total() const { return firsts_.back(); }

  // The items of all ranks, from this rank's. Each is `width` cells long.
  template <Bytes T>
  [[nodiscard]] RawVector<T> joined(const T* own, Index width = 1) const {
    RawVector<T> all(total() * width);
    std::copy_n(own, mine().size() * width, all.data() + mine().begin * width);
    std::vector<Index> counts(ranks_.ranks());
    for (int rank = 0; rank < ranks_.ranks(); ++rank) counts[rank] = of(rank).size() * width;
    ranks_.complete_parts<T>(all, counts);
    return all;
  }

 private:
  Communicator ranks_;
  std::vector<Index> firsts_;
};

// Every rank calls this with its own count.
inline RankRanges rank_ranges(const Communicator& ranks, Index mine) {
  return {ranks, ranks.one_of_each(mine)};
}

// Rows that are distributed among ranks in any way. A rank keeps its own in ascending order, and may have
// none.
class RowDistribution {
 public:
  // This rank has them all.
  explicit RowDistribution(Index rows = 0) : ranges_(lone_rank(), {rows}) {}
  // `owners` has the rank of each row, and is the same on all ranks.
  RowDistribution(const Communicator& ranks, std::span<const std::int32_t> owners);

  [[nodiscard]] const RankRanges& ranges() const { return ranges_; }
  [[nodiscard]] const Communicator& ranks() const { return ranges_.ranks(); }
  [[nodiscard]] bool distributed() const { return !numbers_.empty(); }
  [[nodiscard]] Index own_rows() const { return ranges_.mine().size(); }

  // The row at a place among this rank's own.
  [[nodiscard]] Index row(Index place) const { return distributed() ? rows_[place] : place; }
  // Where a row stands when all are counted rank after rank.
  [[nodiscard]] Index number(Index row) const { return distributed() ? numbers_[row] : row; }
  // Among this rank's own rows, or -1.
  [[nodiscard]] Index place(Index row) const {
    const Index offset = number(row) - ranges_.mine().begin;
    return offset >= 0 && offset < own_rows() ? offset : -1;
  }

  // This rank's rows of a block that has all, each `width` cells long.
  [[nodiscard]] RawVector<double> own_part(const double* whole, Index width = 1) const;
  // A whole vector, of which every rank gives its own cells, `stride` apart.
  [[nodiscard]] RawVector<double> whole_vector(const double* own, Index stride) const;

 private:
  RankRanges ranges_;
  RawVector<std::int32_t> numbers_;
  RawVector<std::int32_t> rows_;
};

// A rank for each node becomes one for each row. `starts` has each node's first row, and last the rows'
// count.
RowDistribution rows_by_node(const Communicator& ranks, std::span<const std::int32_t> starts,
                             std::span<const std::int32_t> owners);

}  // namespace trivet::linalg
