#include "plugins/knn/sweep.hpp"

#include <algorithm>
#include <cmath>

#include "plugins/knn/ballot.hpp"
#include "plugins/lib/base/exact_sum.hpp"

namespace trivet::knn {
namespace {

// Over the voters, for one k. It is exact, so no division of the work changes it. Workers write theirs for
// every row, so it shares no cache line.
struct alignas(64) Loss {
  Index wrong = 0;
  kernels::ExactSum squared_errors;

  Loss& operator+=(const Loss& other) {
    wrong += other.wrong;
    squared_errors += other.squared_errors;
    return *this;
  }
  // A task has only one of the two kinds.
  bool operator<(const Loss& other) const {
    return wrong < other.wrong || (squared_errors - other.squared_errors).sign() < 0;
  }
};

std::vector<Loss> leave_each_out(const Call& call, const Labels& labels, const std::vector<Index>& ascending,
                                 NeighborBatches& others) {
  std::vector<Ballot> ballots = make_ballots(call, labels);
  std::vector<std::vector<Loss>> losses(call.workers(), std::vector<Loss>(ascending.size()));
  others.for_each([&](Index voter, const Neighbors& neighbors, int worker) {
    Ballot& ballot = ballots[worker];
    ballot.open(neighbors);
    for (std::size_t i = 0; i < ascending.size(); ++i) {
      ballot.count_to(ascending[i]);
      if (labels.regress) {
        const double error = ballot.mean() - labels.numbers[voter];
        losses[worker][i].squared_errors += error * error;
      } else {
        losses[worker][i].wrong += ballot.winner() != labels.classes[voter];
      }
    }
  });
  std::vector<Loss> total(ascending.size());
  for (const std::vector<Loss>& part : losses) {
    for (std::size_t i = 0; i < total.size(); ++i) total[i] += part[i];
  }
  call.communicator().sum(std::span(total));
  return total;
}

}  // namespace

Index choose_k(const Call& call, const Labels& labels, const std::vector<Index>& choices,
               NeighborBatches& others) {
  std::vector<Index> ascending = choices;
  std::ranges::sort(ascending);
  const std::vector<Loss> losses = leave_each_out(call, labels, ascending, others);
  const auto loss_of = [&](Index k) -> const Loss& {
    return losses[std::ranges::lower_bound(ascending, k) - ascending.begin()];
  };

  const Table sweep = call.make_table("sweep", std::ssize(choices),
                                      {{"k", TRIVET_INT64}, {labels.regress ? "rmse" : "accuracy"}});
  const auto voters = static_cast<double>(labels.voter_rows.size());
  for (std::size_t i = 0; i < choices.size(); ++i) {
    const Loss& loss = loss_of(choices[i]);
    sweep[0].cells<Index>()[i] = choices[i];
    sweep[1].cells<double>()[i] = labels.regress ? std::sqrt(loss.squared_errors.rounded() / voters)
                                                 : (voters - static_cast<double>(loss.wrong)) / voters;
  }
  const Index best = *std::ranges::min_element(choices, std::less<>(), loss_of);
  call.figure("k", best);
  return best;
}

}  // namespace trivet::knn
