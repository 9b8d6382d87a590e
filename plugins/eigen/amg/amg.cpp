#include "plugins/eigen/amg/amg.hpp"

#include <cmath>
#include <numbers>

#include "plugins/eigen/amg/cycle.hpp"
#include "plugins/eigen/kernels.hpp"
#include "plugins/eigen/row_facts.hpp"

namespace trivet::eigen::amg {
namespace {

// Whether the matrix is close to a Laplacian, whose one near-null vector is positive and smooth. Finite
// elements for diffusion have a few small positive links; plates, frames and solids have as many as negative
// ones.
bool diffusion_like(const BlockMatrix& matrix) {
  constexpr double kMostPositiveShare = 0.2;
  constexpr Index kSampledRows = 1000;
  if (matrix.height > 1) return false;
  double positive = 0;
  double all = 0;
  for (Index row = 0; row < matrix.rows; row += matrix.rows / kSampledRows + 1) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (matrix.indices[at] == row) continue;
      positive += std::max(matrix.values[at], 0.0F);
      all += std::abs(matrix.values[at]);
    }
  }
  return positive <= kMostPositiveShare * all;
}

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
Candidates learn_candidates(const Device& device, Cycle& cycle, const Candidates& constants) {
  const Index unknowns = std::ssize(constants.values) / constants.count;
  Candidates learnt{kMostCandidates, constants.count, RawVector<float>(unknowns * kMostCandidates)};
  for_each_index(device, std::ssize(learnt.values),
                 [&](Index cell) { learnt.values[cell] = static_cast<float>(random_cell(0, cell)); });
  cycle.filter(device, filter_weights(), learnt);
  for_each_index(device, unknowns, [&](Index unknown) {
    std::copy_n(&constants.values[unknown * constants.count], constants.count,
                &learnt.values[unknown * kMostCandidates]);
  });
  return learnt;
}

}  // namespace

std::unique_ptr<Preconditioner> on_kernels(const Device& device, const Csr& matrix,
                                           std::unique_ptr<CycleKernels> kernels) {
  Hierarchy hierarchy(device, matrix, node_size(matrix));
  auto cycle = std::make_unique<Cycle>(std::move(kernels));
  cycle->append(hierarchy.levels());
  const auto finest = hierarchy.levels().front().matrix;
  if (finest && !diffusion_like(*finest)) {
    Candidates candidates = learn_candidates(device, *cycle, hierarchy.constants());
    cycle->keep_only_finest();
    hierarchy.rebuild(std::move(candidates));
    cycle->append(std::span(hierarchy.levels()).subspan(1));
  }
  return cycle;
}

}  // namespace trivet::eigen::amg
