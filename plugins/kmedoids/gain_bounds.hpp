// A table of upper bounds on what each candidate gains by each swap: shared(c) and own(c, m) of kernels.hpp.
//
// Both are sums over sites, and a move changes the two nearest medoids of only some. So the table is kept
// from move to move: this class lists those sites, and the backend's Scorer takes away their old terms and
// adds the new.
#pragma once

#include "plugins/kmedoids/goal.hpp"

namespace trivet::kmedoids {

// It serves several goals at once, so that a reduced distance is measured once for all of them. Each is a
// layer of the table.
class GainBounds {
 public:
  GainBounds(const Problem& problem, Kernels& kernels, Candidates candidates, Source source);

  // The table's columns for these goals.
  static Index columns(Goals goals);

  // Brings a range of the candidates up to date. If the last call covered them, only the sites whose nearest
  // medoids have changed since are measured again.
  void update(Goals goals, Range range);
  // Of some of the last update's candidates.
  void gains(const Goal& goal, std::size_t layer, Range some, std::span<double> out);
  [[nodiscard]] const Scorer& scorer() const { return *scorer_; }
  // How many reduced distances it has asked the kernels for.
  [[nodiscard]] double pairs() const { return pairs_; }

 private:
  struct Layer {
    std::int32_t shared_column = 0;
    std::int32_t medoids = 0;
    std::shared_ptr<const ChangeLog> change_log;  // of its goal
    Index steps = 0;                              // that the goal had taken at the last update
    Nearest held;                                 // what the table holds; empty while it holds zeros
    std::vector<std::uint8_t> hinges;             // by site: those that this update adds or takes away
  };

  [[nodiscard]] bool covers(Goals goals, Range range) const;
  void start(Goals goals, Range range);
  double mark_changes(Goals goals);
  void hold(const Goal& goal, Layer& layer) const;
  void sort_sites(Goals goals);
  void plan_runs(Goals goals);
  [[nodiscard]] Run run_of(Site site, std::size_t layer, const Nearest& now) const;

  const Problem& problem_;
  std::unique_ptr<Scorer> scorer_;
  int run_length_;
  Range range_;
  std::vector<Layer> layers_;
  Update update_;
  std::vector<Site> sorting_;
  std::vector<std::uint8_t> listed_;  // by site: whether it is in the update
  double pairs_ = 0;
};

}  // namespace trivet::kmedoids
