// Upper bounds on what a list of candidates can gain, kept in step with the medoids.
#pragma once

#include "plugins/kmedoids/goal.hpp"

namespace trivet::kmedoids {

class Bounds {
 public:
  Bounds(const Problem& problem, Kernels& kernels, Candidates candidates, Source source);

  // For a range of the candidates; valid until the next call. If the last call covered them, only the sites
  // whose nearest medoids have changed since are measured again.
  std::span<const double> gains(const Goal& goal, Range range);
  // How many gaps it has asked the kernels for.
  [[nodiscard]] double pairs() const { return pairs_; }

 private:
  void list_changed(const Nearest& now);
  void list_all();
  void plan_runs(const Nearest& now, const Nearest& before);

  const Problem& problem_;
  std::unique_ptr<Scorer> scorer_;
  int run_length_;
  // What the table holds.
  Range range_;
  int columns_ = 0;
  Nearest held_;

  Update update_;
  std::vector<Site> sorting_;
  std::vector<double> gains_;
  double pairs_ = 0;
};

}  // namespace trivet::kmedoids
