#include "plugins/knn/ballot.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "plugins/lib/base/exact_sum.hpp"

namespace trivet::knn {

Ballot::Ballot(const Labels& labels, bool by_distance)
    : labels_(&labels),
      by_distance_(by_distance),
      votes_(std::ssize(labels.class_rows)),
      cast_(votes_.size() + 1) {
  std::ranges::fill(votes_.span(), 0);
}

void Ballot::open(const Neighbors& neighbors) {
  for (Index i = 0; i < cast_count_; ++i) votes_[cast_[i]] = 0;
  neighbors_ = neighbors;
  counted_ = cast_count_ = leader_ = 0;
  total_ = weighted_numbers_ = 0;
  if (by_distance_ && neighbors.distances[0] > 0)
    unit_ = std::scalbn(1.0, std::ilogb(neighbors.distances[0]));
}

// 1 / distance, times a power of two that changes no share and keeps the weights finite. If any neighbour is
// at 0, only those at 0 vote.
double Ballot::weight(Index neighbor) const {
  if (!by_distance_) return 1;
  const double distance = neighbors_.distances[neighbor];
  if (neighbors_.distances[0] == 0) return distance == 0 ? 1 : 0;
  return unit_ / distance;
}

void Ballot::count_to(Index k) {
  if (!labels_->regress) {
    count_classes_to(k);
    return;
  }
  for (; counted_ < k; ++counted_) {
    const double vote = weight(counted_);
    total_ += vote;
    weighted_numbers_ += vote * labels_->numbers[neighbors_.voters[counted_]];
  }
}

// Mixed classes would make every branch a coin toss, so it takes none. Votes are not negative, and compare by
// their bits.
void Ballot::count_classes_to(Index k) {
  double total = total_;
  Index cast_count = cast_count_;
  std::int32_t leader = leader_;
  auto most = std::bit_cast<Index>(votes_[leader]);
  for (Index i = counted_; i < k; ++i) {
    const std::int32_t chosen = class_of(i);
    const double vote = weight(i);
    const double before = votes_[chosen];
    const auto after = std::bit_cast<Index>(before + vote);
    votes_[chosen] = before + vote;
    total += vote;
    cast_[cast_count] = chosen;
    cast_count += Index{std::bit_cast<Index>(before) == 0} & Index{after != 0};
    leader ^= (leader ^ chosen) & -std::int32_t{after + (chosen < leader) > most};
    most = std::max(most, after);
  }
  counted_ = k;
  total_ = total;
  cast_count_ = cast_count;
  leader_ = leader;
}

// A sum of k positive terms errs by a share under k 2^-53, so only classes within twice that of the leader
// can have the greater exact sum. Whole votes add up without error.
std::int32_t Ballot::winner() const {
  if (!by_distance_ || neighbors_.distances[0] == 0) return leader_;
  const double least_votes = votes_[leader_] * (1 - static_cast<double>(counted_) * 0x1p-51);
  Index close = 0;
  for (Index i = 0; i < cast_count_; ++i) close += votes_[cast_[i]] >= least_votes;
  return close == 1 ? leader_ : exact_winner(least_votes);
}

std::int32_t Ballot::exact_winner(double least_votes) const {
  std::vector<std::pair<std::int32_t, double>> close;
  for (Index i = 0; i < counted_; ++i) {
    if (votes_[class_of(i)] >= least_votes) close.emplace_back(class_of(i), weight(i));
  }
  std::ranges::sort(close);
  std::int32_t winner = 0;
  kernels::ExactSum most;
  for (auto vote = close.begin(); vote != close.end();) {
    const std::int32_t chosen = vote->first;
    kernels::ExactSum sum;
    for (; vote != close.end() && vote->first == chosen; ++vote) sum += vote->second;
    if (sum <= most) continue;
    most = sum;
    winner = chosen;
  }
  return winner;
}

void Ballot::write_shares(std::span<double> shares) const {
  std::ranges::fill(shares, 0);
  for (Index i = 0; i < cast_count_; ++i) shares[cast_[i]] = votes_[cast_[i]] / total_;
}

std::vector<Ballot> make_ballots(const Call& call, const Labels& labels) {
  std::vector<Ballot> ballots;
  ballots.reserve(call.workers());
  for (int worker = 0; worker < call.workers(); ++worker)
    ballots.emplace_back(labels, call.text("weighting") == "distance");
  return ballots;
}

}  // namespace trivet::knn
