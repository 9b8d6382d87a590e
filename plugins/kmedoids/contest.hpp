// Finds the candidate that gains most, or the first that gains at all. Rough bounds rule out nearly all of
// them, float64 bounds most of the rest, and exact sums decide.
#pragma once

#include <optional>

#include "plugins/kmedoids/bounds.hpp"

namespace trivet::kmedoids {

// Every rank makes the same calls, and gets the same moves.
class Contest {
 public:
  // `order` lists every site. Each rank scores a share of it.
  Contest(const Call& call, const Problem& problem, Kernels& kernels, Candidates order, Source source);

  // How many of `sites` candidates a rank scores, at most.
  static Index largest_share(Index sites, int ranks);

  // For each goal.
  std::vector<std::optional<Move>> best(Goals goals);
  // Among these places of the order. The move's priority is minus its place.
  std::optional<Move> first(const Goal& goal, Range places);
  // The exact gaps from a site to all; free for the last move found. Valid until the next call.
  std::span<const double> gaps(Site site);

 private:
  // A candidate of this rank that no bound has ruled out yet.
  struct Contender {
    Index position;  // in mine_
    double bound;
  };
  struct Row {
    Site site = -1;
    std::vector<double> gaps;
  };

  [[nodiscard]] Index positions_before(Index place) const;
  [[nodiscard]] Index place_of(Index position) const;
  [[nodiscard]] Range window_from(Index begin, Index end, Goals goals) const;
  Bounds& rough_bounds(Goals goals, Range window);
  [[nodiscard]] std::vector<Contender> contenders(const Goal& goal, Range window,
                                                  std::span<const double> gains, double floor) const;
  void refine(const Goal& goal, std::vector<Contender>& contenders, double floor);
  std::optional<Move> score(const Goal& goal, Index position);
  void improve_best(const Goal& goal, Range window, std::span<const double> gains, std::optional<Move>& best);
  std::optional<Move> first_in(const Goal& goal, Range window, std::span<const double> gains);

  Call call_;
  const Problem& problem_;
  Kernels& kernels_;
  std::vector<Site> mine_;
  bool ordered_;
  Source source_;
  std::optional<Bounds> bounds_;
  double wasted_pairs_ = 0;  // measured in float64 only because the rough bounds were loose
  Row scored_;
  Row leading_;
};

}  // namespace trivet::kmedoids
