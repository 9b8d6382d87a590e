#include "plugins/eigen/preconditioners/amg/amg.hpp"

#include <malloc.h>

#include <cmath>
#include <numbers>

#include "plugins/eigen/kernels/kernels.hpp"
#include "plugins/eigen/preconditioners/amg/cycle.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen::amg {
namespace {

// On a null vector, the energies of the finest and the coarsest level are both float32's rounding, about
// 1e-7, and M A is their ratio, which may be anything. Learning would magnify that vector past all others, so
// it works with coarse levels that are shifted well clear of the rounding.
constexpr float kShiftWhileLearning = 1e-5F;

// The eigenvalues of M A lie in (0, 1]. Chebyshev's polynomial damps all but the slow ones. Large and small
// weights take turns, so that rounding errors do not grow, and a last plain cycle smooths them away.
std::vector<float> filter_weights() {
  constexpr int kDegree = 11;
  constexpr double kSlow = 0.1;  // above this, the polynomial is under 0.002
  std::vector<float> weights;
  for (int step = 0; step < kDegree; ++step) {
    const int root = step % 2 == 1 ? step / 2 : kDegree - 1 - step / 2;
    const double cosine = std::cos((2 * root + 1) * std::numbers::pi / (2 * kDegree));
    weights.push_back(static_cast<float>(2 / (1 + kSlow + (1 - kSlow) * cosine)));
  }
  weights.push_back(1);
  return weights;
}

// A matrix file has no coordinates for a solid's rigid rotations. But rotations are what a cycle M built on
// translations is slow to correct, so rough lowest eigenvectors of M A are, on each aggregate, mixtures of
// them. They serve better than those of A itself, which may lack the twist of a rod or lie in a few struts.
Candidates learn_candidates(const Call& call, Cycle& cycle, const Candidates& constants, std::uint64_t seed) {
  const Index unknowns = std::ssize(constants.values) / constants.count;
  Candidates learnt{kMostCandidates, constants.count, RawVector<float>(unknowns * kMostCandidates)};
  for_each_index(call.device(), std::ssize(learnt.values),
                 [&](Index cell) { learnt.values[cell] = static_cast<float>(random_cell(seed, cell)); });
  cycle.filter(call, filter_weights(), learnt);
  for_each_index(call.device(), unknowns, [&](Index unknown) {
    std::copy_n(&constants.values[unknown * constants.count], constants.count,
                &learnt.values[unknown * kMostCandidates]);
  });
  return learnt;
}

std::unique_ptr<Cycle> set_up(const Call& call, const Csr& matrix, const RowDistribution& rows,
                              std::unique_ptr<CycleKernels> kernels, int most_lanes) {
  Hierarchy hierarchy = Hierarchy::begin(call, matrix, rows, static_cast<double>(call.memory_bytes()));
  auto cycle = std::make_unique<Cycle>(std::move(kernels), most_lanes);
  const auto build = [&](Candidates candidates, float shift) {
    cycle->keep_only_finest();
    hierarchy.coarsen(std::move(candidates), shift);
    cycle->extend(hierarchy.levels());
  };
  const auto finest = hierarchy.levels().front().matrix;
  if (!finest || (finest->height == 1 && diffusion_like(matrix))) {
    build(hierarchy.constants(), 0);
  } else {
    build(hierarchy.constants(), kShiftWhileLearning);
    build(learn_candidates(call, *cycle, hierarchy.constants(), seed_on_rank(0, rows.ranks().rank())), 0);
  }
  return cycle;
}

}  // namespace

std::unique_ptr<Preconditioner> on_kernels(const Call& call, const Csr& matrix, const RowDistribution& rows,
                                           std::unique_ptr<CycleKernels> kernels, int most_lanes) {
  auto cycle = set_up(call, matrix, rows, std::move(kernels), most_lanes);
  // The allocator would keep the set-up's middle-sized arrays, which the solver's large blocks cannot reuse.
  malloc_trim(0);
  return cycle;
}

}  // namespace trivet::eigen::amg
