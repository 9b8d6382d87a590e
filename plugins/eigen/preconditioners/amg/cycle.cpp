#include "plugins/eigen/preconditioners/amg/cycle.hpp"

#include "plugins/eigen/preconditioners/amg/distributed.hpp"
#include "plugins/eigen/preconditioners/amg/spectrum.hpp"

namespace trivet::eigen::amg {

void Cycle::extend(std::span<const Level> levels) {
  for (const Level& level : levels.subspan(stages_.size())) {
    if (!stages_.empty() && stages_.back().room < level.restriction->unknowns_read()) {
      stages_.back().room = level.restriction->unknowns_read();
      stages_.back().lanes = 0;
    }
    const Index unknowns = level.restriction->unknowns();
    const Index room = std::max(
        {unknowns, level.prolongation->unknowns_read(), level.matrix ? level.matrix->unknowns_read() : 1});
    stages_.push_back(
        {load(level.restriction), load(level.prolongation), load(level.matrix), level.top, unknowns, room});
  }
}

std::unique_ptr<CycleMatrix> Cycle::load(const std::shared_ptr<const BlockMatrix>& matrix) {
  return matrix ? load_distributed(*kernels_, matrix) : nullptr;
}

void Cycle::use_lanes(int lanes) {
  lanes_ = lanes;
  for (Stage& stage : stages_) {
    if (stage.lanes >= lanes) continue;
    for (auto* vector : {&stage.b, &stage.x, &stage.spare}) *vector = kernels_->allocate(stage.room * lanes);
    stage.lanes = lanes;
  }
}

// x += weight (b - A x)
void Cycle::smooth(Stage& stage, float weight) const {
  stage.matrix->multiply(
      lanes_, {stage.spare.get(), {-weight, stage.x.get()}, {weight, stage.b.get()}, {1, stage.x.get()}});
  std::swap(stage.x, stage.spare);
}

// out = start + P solve(R residual), for a residual on the level above `depth`.
void Cycle::correct(std::size_t depth, const float* residual, Term start, float* out) {
  Stage& stage = stages_[depth];
  stage.restriction->multiply(lanes_, {stage.b.get(), {1, residual}});
  solve(depth);
  stage.prolongation->multiply(lanes_, {out, {1, stage.x.get()}, start});
}

// Leaves an approximate solution of A x = b in x. The same polynomial smooths before and after the coarse
// correction, so the cycle is symmetric, and positive definite whatever the coarser levels make of it.
void Cycle::solve(std::size_t depth) {
  Stage& stage = stages_[depth];
  const bool last = depth + 1 == stages_.size();
  if (!stage.matrix) {
    if (last) return std::swap(stage.x, stage.b);
    return correct(depth + 1, stage.b.get(), {}, stage.x.get());
  }
  // Products before and after. A third saves a tenth of the steps, and costs two fifths more.
  constexpr int kDegree = 2;
  const auto weight = [&](int step) { return smoothing_weight(stage.top, step, kDegree); };
  // Two steps from x = 0 need one product: x = (w0 + w1) b - w0 w1 A b.
  stage.matrix->multiply(
      lanes_,
      {stage.x.get(), {-weight(0) * weight(1), stage.b.get()}, {weight(0) + weight(1), stage.b.get()}});
  if (!last) {
    stage.matrix->multiply(lanes_, {stage.spare.get(), {-1, stage.x.get()}, {1, stage.b.get()}});
    correct(depth + 1, stage.spare.get(), {1, stage.x.get()}, stage.x.get());
  }
  for (int step = 0; step < kDegree; ++step) smooth(stage, weight(step));
}

void Cycle::apply(Block residuals, Block out, double /*shift*/) {
  for (int first = 0; first < residuals.columns; first += lanes_) {
    use_lanes(*std::ranges::lower_bound(kLaneCounts, std::min(residuals.columns - first, most_lanes_)));
    Stage& finest = stages_.front();
    kernels_->narrow(residuals, first, lanes_, finest.spare.get());
    finest.restriction->multiply(lanes_, {finest.b.get(), {1, finest.spare.get()}});
    solve(0);
    finest.prolongation->multiply(lanes_, {finest.spare.get(), {1, finest.x.get()}});
    kernels_->widen(finest.spare.get(), lanes_, out, first);
  }
}

void Cycle::filter(const Call& call, std::span<const float> weights, Candidates& vectors) {
  use_lanes(vectors.count);
  Stage& finest = stages_.front();
  BlockMatrix ones = block_diagonal(call.device(), finest.unknowns, 1);
  std::ranges::fill(ones.values, 1.0F);
  const auto identity = load(std::make_shared<const BlockMatrix>(std::move(ones)));
  const std::shared_ptr<float> error = kernels_->allocate(finest.room * lanes_);
  kernels_->upload(vectors.values, error.get());
  for (const float weight : weights) {
    call.check_stop();
    finest.matrix->multiply(lanes_, {finest.b.get(), {1, error.get()}});
    solve(0);
    identity->multiply(lanes_, {error.get(), {-weight, finest.x.get()}, {1, error.get()}});
  }
  kernels_->download(error.get(), vectors.values);
}

}  // namespace trivet::eigen::amg
