// Upper bounds on what a list of candidates can gain, kept in step with the medoids.
#pragma once

#include "plugins/kmedoids/goal.hpp"

namespace trivet::kmedoids {

// It serves several goals at once, so that a gap is measured once for all of them. Each is a layer of the
// table.
class Bounds {
 public:
  Bounds(const Problem& problem, Kernels& kernels, Candidates candidates, Source source);

  // The table's columns for these goals.
  static Index columns(Goals goals);

  // Brings a range of the candidates up to date. If the last call covered them, only the sites whose nearest
  // medoids have changed since are measured again.
  void update(Goals goals, Range range);
  // Of the last update's candidates; valid until the next call.
  std::span<const double> gains(const Goal& goal, std::size_t layer);
  // How many gaps it has asked the kernels for.
  [[nodiscard]] double pairs() const { return pairs_; }

 private:
  struct Layer {
    std::int32_t shared_column = 0;
    std::int32_t medoids = 0;
    Nearest held;                      // what the table holds; empty while it holds zeros
    std::vector<std::uint8_t> hinges;  // by site: those that this update adds or takes away
  };

  [[nodiscard]] bool covers(Goals goals, Range range) const;
  void start(Goals goals, Range range);
  double mark_changes(Goals goals);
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
  std::vector<double> gains_;
  double pairs_ = 0;
};

}  // namespace trivet::kmedoids
