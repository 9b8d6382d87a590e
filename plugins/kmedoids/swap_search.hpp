// Finds the candidate site that lowers the loss most (PAM's BUILD and SWAP), or the next in an order that
// lowers it at all (FasterPAM), without scoring each one exactly.
//
// Upper bounds from 16-bit distances (gain_bounds.hpp) rule out nearly all candidates, and float64 bounds
// most of the rest. Those that are left, the contenders, are scored by exact sums, so rounding never decides
// a move.
#pragma once

#include <optional>

#include "plugins/kmedoids/gain_bounds.hpp"

namespace trivet::kmedoids {

// Every rank makes the same calls, and gets the same moves. Each has a share of the sites. It bounds what
// they gain as candidates; and when all ranks score a contender, it measures that one's reduced distances to
// them.
class SwapSearch {
 public:
  // Of candidates: whole tiles on every backend.
  static constexpr Index kWidestBlock = 256;

  // `order` lists every site. All ranks give the same source.
  // If it will be taken `in_turn`, by first(), the ranks share every stretch of it.
  SwapSearch(const Call& call, const Problem& problem, Kernels& kernels, Candidates order, Source source,
             bool in_turn);

  // That of the rank which has least.
  static Index least_memory(const Call& call, const Kernels& kernels);
  // How many of `sites` candidates a rank scores, at most.
  static Index largest_share(Index sites, int ranks);

  // For each goal.
  std::vector<std::optional<Move>> best(Goals goals);
  // For each goal, among the places of the order from its beginning up to `end`, which are at most room().
  std::vector<std::optional<Move>> first(Goals goals, std::span<const Index> begins, Index end);
  // How many places of the order the ranks' tables hold.
  [[nodiscard]] Index room(Goals goals) const { return table_room(goals) * ranks_.ranks(); }
  // The sites whose reduced distance from one site is at most their cap, in any order.
  std::vector<Nearby> nearby(Site from, std::span<const double> caps);

 private:
  // A candidate that no bound has ruled out yet.
  struct Contender {
    double bound;
    Site site;
    std::int32_t place;  // in the order
  };

  [[nodiscard]] Index positions_before(Index place) const;
  [[nodiscard]] Contender contender(Index position, double bound) const;
  [[nodiscard]] Index table_room(Goals goals) const;
  void make_bounds();
  void update_bounds(Goals goals, Range window);
  [[nodiscard]] std::vector<Contender> contenders(const Goal& goal, Index begin,
                                                  std::span<const double> gains, double floor) const;
  void refine(const Goal& goal, std::vector<Contender>& contenders, double floor);
  std::optional<Move> score(const Goal& goal, Site candidate);
  std::optional<Move> best_of(const Goal& goal, std::span<const double> gains);
  std::optional<Move> first_of(const Goal& goal, std::size_t layer, Range positions);
  std::vector<Nearby> my_nearby(Site from, std::span<const double> caps);

  Call call_;
  Communicator ranks_;
  const Problem& problem_;
  Kernels& kernels_;
  Kernels::Tuning tuning_;
  Index memory_bytes_;
  Index block_;  // ranks take turns at so many places of the order
  std::vector<Site> mine_;
  bool ordered_;
  Source source_;
  std::unique_ptr<GainBounds> bounds_;  // null without candidates
  double wasted_pairs_ = 0;             // measured in float64 only because the rough bounds were loose
  std::vector<double> reduced_;
};

}  // namespace trivet::kmedoids
