#include "plugins/lib/linalg/distribution/row_distribution.hpp"

#include <functional>
#include <numeric>
#include <queue>

namespace trivet::linalg {
namespace {

std::vector<Index> rows_of_each(std::span<const std::int32_t> owners, int ranks) {
  std::vector<Index> counts(ranks);
  for (const std::int32_t owner : owners) ++counts[owner];
  return counts;
}

}  // namespace

Communicator lone_rank() {
  static constexpr trivet_communicator kLone{
      .size = sizeof(trivet_communicator), .ranks = 1, .local_ranks = 1};
  return Communicator(kLone);
}

bool on_any_rank(const Communicator& ranks, bool mine) { return sum_over(ranks, mine ? 1 : 0) > 0; }

double sum_over(const Communicator& ranks, double mine) {
  ranks.sum(std::span(&mine, 1));
  return mine;
}

// The largest job left goes to the rank with the least load.
LoadBalance::LoadBalance(std::span<const double> loads, int ranks) : owners(loads.size()) {
  if (ranks == 1) return;
  std::vector<Index> jobs(loads.size());
  std::iota(jobs.begin(), jobs.end(), 0);
  std::ranges::stable_sort(jobs, std::greater(), [&](Index job) { return loads[job]; });
  using Loaded = std::pair<double, std::int32_t>;
  std::priority_queue<Loaded, std::vector<Loaded>, std::greater<>> lightest;
  for (int rank = 0; rank < ranks; ++rank) lightest.emplace(0, rank);
  double largest = 0;
  for (const Index job : jobs) {
    const auto [load, rank] = lightest.top();
    lightest.pop();
    lightest.emplace(load + loads[job], rank);
    owners[job] = rank;
    largest = std::max(largest, load + loads[job]);
  }
  if (largest > 0) excess = largest * ranks / std::accumulate(loads.begin(), loads.end(), 0.0);
}

RankRanges::RankRanges(const Communicator& ranks, std::vector<Index> counts)
    : ranks_(ranks), firsts_(std::move(counts)) {
  firsts_.push_back(0);
  std::exclusive_scan(firsts_.begin(), firsts_.end(), firsts_.begin(), Index{0});
}

RowDistribution::RowDistribution(const Communicator& ranks, std::span<const std::int32_t> owners)
    : ranges_(ranks, rows_of_each(owners, ranks.ranks())), numbers_(owners.size()) {
  std::vector<Index> next(ranks.ranks());
  for (int rank = 0; rank < ranks.ranks(); ++rank) next[rank] = ranges_.of(rank).begin;
  rows_.reserve(own_rows());
  for (std::int32_t row = 0; row < std::ssize(owners); ++row) {
    numbers_[row] = static_cast<std::int32_t>(next[owners[row]]++);
    if (owners[row] == ranks.rank()) rows_.push_back(row);
  }
}

RawVector<double> RowDistribution::own_part(const double* whole, Index width) const {
  RawVector<double> own(own_rows() * width);
  for (Index at = 0; at < own_rows(); ++at) {
    for (Index j = 0; j < width; ++j) own[at * width + j] = whole[row(at) * width + j];
  }
  return own;
}

RawVector<double> RowDistribution::whole_vector(const double* own, Index stride) const {
  RawVector<double> cells(own_rows());
  for (Index at = 0; at < own_rows(); ++at) cells[at] = own[at * stride];
  if (!distributed()) return cells;
  const RawVector<double> by_number = ranges_.joined(cells.data());
  cells.resize(by_number.size());
  for (Index at = 0; at < std::ssize(cells); ++at) cells[at] = by_number[numbers_[at]];
  return cells;
}

RowDistribution rows_by_node(const Communicator& ranks, std::span<const std::int32_t> starts,
                             std::span<const std::int32_t> owners) {
  RawVector<std::int32_t> of_rows(starts.back());
  for (std::size_t node = 0; node < owners.size(); ++node) {
    for (Index row = starts[node]; row < starts[node + 1]; ++row) of_rows[row] = owners[node];
  }
  return {ranks, of_rows};
}

}  // namespace trivet::linalg
