#include "plugins/eigen/interior/shifted_lanczos.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace trivet::eigen {
namespace {

// A Ritz vector with this relative residual is about as orthogonal to the vectors of other runs, and no
// nearer value can hide in it.
constexpr double kLargestResidual = 1e-10;
// The roundings of T's largest value leave one that is so many times smaller no more than that accuracy. Such
// values wait for a run in which the dominant ones are locked.
constexpr double kDominance = 1e5;
// Dominant values have converged after so many steps.
constexpr int kFirstCheck = 3;
// So many steps cost about as much as a factor at a better shift.
constexpr int kPatience = 16;

// A solve for up to 12 vectors takes little longer than reading the factor, but a wider block needs a larger
// basis.
int block_width_for(int count) { return count <= 4 ? 4 : (count < 64 ? 8 : 12); }

// A value takes about 2.5 vectors once the first have converged.
int most_vectors(Index rows, int count) {
  const int width = block_width_for(count);
  return static_cast<int>(std::min<Index>(rows + 2 * width, 3 * count + (kPatience + 8) * width));
}

// Sorts the Ritz pairs of one check.
class RitzPairs {
 public:
  RitzPairs(const ShiftedPencil& pencil, const BlockLanczos& lanczos, const Goal& goal)
      : pencil_(pencil), lanczos_(lanczos), goal_(goal), ritz_(lanczos.ritz_pairs(lanczos.size())) {
    std::vector<int> nearest(lanczos.size());
    std::iota(nearest.begin(), nearest.end(), 0);
    std::ranges::stable_sort(nearest, {}, [&](int j) { return distance(j); });
    nearest_ = nearest.front();
    const double reach = std::min(kDominance * distance(nearest_), goal.farthest);
    std::vector<int> accurate;
    for (const int j : nearest) {
      if (!(distance(j) < reach) || std::ssize(sought_) == goal.count) break;
      accurate.push_back(j);
      if (goal.holds(value(j))) sought_.push_back(j);
    }
    // Dominant values must be locked, whether or not they are in the goal.
    dominated_ = std::ssize(sought_) < goal.count && accurate.size() < nearest.size() &&
                 2 * accurate.size() <= nearest.size();
    if (dominated_) sought_ = std::move(accurate);
    if (std::ssize(sought_) > goal.count) sought_.resize(goal.count);
    for (const int j : sought_) {
      if (!converged(j, pencil.scales().least_ratio)) ++open_;
    }
  }

  [[nodiscard]] int converged_count() const { return static_cast<int>(sought_.size()) - open_; }
  // Those that are sought and have not converged, or have yet to show.
  [[nodiscard]] int missing() const { return dominated_ ? open_ : goal_.count - converged_count(); }
  [[nodiscard]] bool finished() const {
    return !sought_.empty() && open_ == 0 && (missing() == 0 || repeats_fill_block());
  }

  [[nodiscard]] double largest_error() const {
    double largest = error(nearest_);
    for (const int j : sought_) largest = std::max(largest, error(j));
    return largest;
  }

  // After a stall, what may be at the rounding level is left to its true residual.
  [[nodiscard]] LanczosRun result(bool stalled) const {
    constexpr double kDoubtfulRoundings = 16;
    constexpr double kResidualsShort = 8;
    constexpr double kLargestShortfall =
        0.05;  // about the error of the outermost Ritz value when patience ends
    DistributedKernels& kernels = pencil_.space().kernels;
    LanczosRun run{{BlockBuffer(kernels, kernels.rows())}, {}, stalled, repeats_fill_block()};
    std::vector<int> taken;
    for (const int j : sought_) {
      const double shortfall =
          std::min(kResidualsShort * lanczos_.relative_residual(ritz_, j), kLargestShortfall);
      run.hints.push_back({value(j), std::lerp(value(j), pencil_.shift(), shortfall)});
      if (!converged(j, kDoubtfulRoundings * pencil_.scales().typical_ratio)) continue;
      run.converged.values.push_back(value(j));
      taken.push_back(j);
    }
    if (taken.empty()) return run;
    kernels.combine(lanczos_.basis(), lanczos_.images(ritz_, taken),
                    std::array{run.converged.vectors.reshape(static_cast<int>(taken.size()))});
    return run;
  }

 private:
  [[nodiscard]] double value(int j) const { return pencil_.shift() + 1 / ritz_.values[j]; }
  [[nodiscard]] double distance(int j) const { return 1 / std::abs(ritz_.values[j]); }
  // An estimate of |Ax - value Bx| / |Bx|.
  [[nodiscard]] double error(int j) const { return lanczos_.relative_residual(ritz_, j) * distance(j); }

  // No error need be below the rounding of T, or one rounding of `ratio`.
  [[nodiscard]] bool converged(int j, double ratio) const {
    const double tolerance =
        kStrict.tolerance_share * pencil_.problem().target.tolerance / 4;  // in another norm
    const double wanted =
        std::min(kLargestResidual * distance(j), std::min(tolerance, kLargestResidual) * std::abs(value(j)));
    return error(j) <= std::max({wanted, 4 * kRounding * distance(j) * distance(j) / distance(nearest_),
                                 kRounding * ratio});
  }

  [[nodiscard]] bool repeats_fill_block() const {
    constexpr double kSameShare = 100 * kLargestResidual;
    constexpr double kSameRoundings = 64;
    const double noise = kSameRoundings * kRounding * pencil_.scales().typical_ratio;
    return std::ranges::any_of(sought_, [&](int j) {
      int same = 0;
      for (int i = 0; i < lanczos_.size(); ++i)
        same += std::abs(value(i) - value(j)) <= kSameShare * distance(j) + noise ? 1 : 0;
      return same >= block_width_for(goal_.count);
    });
  }

  const ShiftedPencil& pencil_;
  const BlockLanczos& lanczos_;
  const Goal& goal_;
  RitzStep ritz_;
  int nearest_ = 0;
  std::vector<int> sought_;  // the nearest first
  int open_ = 0;
  bool dominated_ = false;
};

}  // namespace

// The basis with the converged vectors and a few blocks more, and the matrices of T's eigensolver. Accepting
// takes five blocks as wide as the count, which is less.
double run_bytes(Index rows, int count) {
  constexpr double kDenseMatrices = 10;
  const double most = most_vectors(rows, count);
  const double vectors = std::max(most + count + 3 * block_width_for(count), 5.0 * count);
  return sizeof(double) * (vectors * static_cast<double>(rows) + kDenseMatrices * most * most);
}

LanczosRun shifted_lanczos(ShiftedPencil& pencil, const Goal& goal, std::vector<Block> locked, Steps& steps) {
  const InnerProductSpace& space = pencil.space();
  const int width = block_width_for(goal.count);
  const int most = most_vectors(space.kernels.rows(), goal.count);
  BlockLanczos lanczos(
      space, [&](Block in, Block out) { pencil.shift_invert(in, out); }, std::move(locked), width, most,
      steps.taken++);
  if (lanczos.exhausted()) return {.converged = {BlockBuffer(space.kernels, 0)}, .stalled = true};

  int next_check = kFirstCheck * width;
  int most_converged = 0;
  int give_up = kPatience * width;
  while (true) {
    if (steps.taken++ > steps.most) {
      throw Failure(fmt::format(
          "no convergence after {} iterations of Lanczos on a shifted factor. Raise max_iterations",
          steps.most));
    }
    lanczos.step();
    space.call.progress("iterating", static_cast<double>(steps.taken));
    const bool full = lanczos.size() + 2 * width > most;
    if (lanczos.size() < next_check && !full && !lanczos.exhausted()) continue;

    const RitzPairs pairs(pencil, lanczos, goal);
    steps.history.resize(steps.taken, pairs.largest_error());
    if (pairs.converged_count() > most_converged) give_up = lanczos.size() + kPatience * width;
    most_converged = std::max(most_converged, pairs.converged_count());
    if (pairs.finished() || lanczos.exhausted()) return pairs.result(false);
    if (full || lanczos.size() >= give_up) return pairs.result(true);
    next_check = std::min(lanczos.size() + std::max(pairs.missing(), 1), give_up);
  }
}

}  // namespace trivet::eigen
