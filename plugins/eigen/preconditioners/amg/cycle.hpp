// The multigrid V-cycle, in float32 on any backend: on each level smooth, correct by the next coarser level,
// and smooth again. The smoother is a Chebyshev polynomial in A.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plugins/eigen/kernels/preconditioner.hpp"
#include "plugins/eigen/preconditioners/amg/cycle_kernels.hpp"
#include "plugins/eigen/preconditioners/amg/hierarchy.hpp"

namespace trivet::eigen::amg {

class Cycle : public Preconditioner {
 public:
  Cycle(std::unique_ptr<CycleKernels> kernels, int most_lanes)
      : kernels_(std::move(kernels)), most_lanes_(most_lanes) {}

  // Loads the levels past those that it has.
  void extend(std::span<const Level> levels);
  void keep_only_finest() { stages_.resize(std::min<std::size_t>(stages_.size(), 1)); }

  void apply(Block residuals, Block out, double shift) override;

  // Multiplies vectors on the finest level by the product of (I - weight M A) over the weights, where M is
  // the cycle. That leaves of them what the cycle is slow to correct.
  void filter(const Call& call, std::span<const float> weights, Candidates& vectors);

 private:
  // A level where the kernels can read it, with room for A x = b on it.
  struct Stage {
    std::unique_ptr<CycleMatrix> restriction, prolongation, matrix;
    float top = 0;
    Index unknowns = 0;
    Index room = 0;  // for those and their ghosts
    int lanes = 0;
    std::shared_ptr<float> b, x, spare;
  };

  std::unique_ptr<CycleMatrix> load(const std::shared_ptr<const BlockMatrix>& matrix);
  void use_lanes(int lanes);
  void solve(std::size_t depth);
  void correct(std::size_t depth, const float* residual, Term start, float* out);
  void smooth(Stage& stage, float weight) const;

  std::unique_ptr<CycleKernels> kernels_;
  int most_lanes_;
  std::vector<Stage> stages_;
  int lanes_ = 0;
};

}  // namespace trivet::eigen::amg
