// The vote of one query's neighbours, by scikit-learn's rules.
#pragma once

#include <vector>

#include "plugins/knn/model.hpp"

namespace trivet::knn {

// Counts the nearest voters one after another, so that every k costs no more than the largest. One worker
// reuses it for query after query.
class alignas(64) Ballot {
 public:
  Ballot(const Labels& labels, bool by_distance);

  void open(const Neighbors& neighbors);
  // Takes in the neighbours up to the k-th. It cannot go back.
  void count_to(Index k);

  // The class with most votes; on a tie, the lowest.
  [[nodiscard]] std::int32_t winner() const;
  void write_shares(std::span<double> shares) const;
  [[nodiscard]] double mean() const { return weighted_numbers_ / total_; }

 private:
  void count_classes_to(Index k);
  [[nodiscard]] double weight(Index neighbor) const;
  [[nodiscard]] std::int32_t class_of(Index neighbor) const {
    return labels_->classes[neighbors_.voters[neighbor]];
  }
  [[nodiscard]] std::int32_t exact_winner(double least_votes) const;

  const Labels* labels_;
  bool by_distance_;
  Neighbors neighbors_;
  Index counted_ = 0;
  double unit_ = 1;  // a power of two near the least distance
  double total_ = 0;
  double weighted_numbers_ = 0;
  kernels::Buffer<double> votes_;       // for each class
  kernels::Buffer<std::int32_t> cast_;  // the classes with votes, each once
  Index cast_count_ = 0;
  std::int32_t leader_ = 0;
};

// One for each of the call's workers, under its parameter `weighting`.
std::vector<Ballot> make_ballots(const Call& call, const Labels& labels);

}  // namespace trivet::knn
