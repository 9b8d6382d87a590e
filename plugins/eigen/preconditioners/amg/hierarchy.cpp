#include "plugins/eigen/preconditioners/amg/hierarchy.hpp"

#include "plugins/eigen/preconditioners/amg/distributed.hpp"
#include "plugins/eigen/preconditioners/amg/host_product.hpp"
#include "plugins/eigen/preconditioners/amg/spectrum.hpp"

namespace trivet::eigen::amg {
namespace {

// A level this small is factored as a dense matrix, in a few milliseconds.
constexpr Index kMostDenseUnknowns = 400;

// On the mesh itself the faint links across a brick's diagonal must count, or aggregates stay small. Coarse
// levels have many faint links that smoothing made, often between parts that move apart.
constexpr float kStrongOnFinest = 0.05F;
constexpr float kStrongOnCoarse = 0.25F;

std::shared_ptr<const BlockMatrix> shared(BlockMatrix matrix) {
  return std::make_shared<const BlockMatrix>(std::move(matrix));
}

// A lone candidate is only a guess: a normalised Laplacian's null vector is not constant. It is right on the
// whole, so smoothing mends it.
void relax(const Device& device, const Level& level, RawVector<float>& candidate) {
  constexpr int kSteps = 4;  // they leave at most 1/81 of the energy of each rough part
  candidate.resize(level.matrix->unknowns_read());
  RawVector<float> next(candidate.size());
  for (int step = 0; step < kSteps; ++step) {
    const float weight = smoothing_weight(level.top, step, kSteps);
    fetch_ghosts(*level.matrix, candidate.data());
    multiply_on_host(device, *level.matrix, 1,
                     {next.data(), {-weight, candidate.data()}, {1, candidate.data()}});
    std::swap(candidate, next);
  }
}

// T (I - weight A): one Jacobi step takes the energy of the jumps between aggregates out of the basis.
BlockMatrix smoothed(const Device& device, const BlockMatrix& tentative, const Level& level,
                     double most_bytes) {
  constexpr float kWeightTimesTop = 1.6F;  // theory has 4/3; solids take a tenth fewer steps with this
  const float weight = kWeightTimesTop / level.top;
  BlockMatrix result = product(device, tentative, *level.matrix, most_bytes);
  const int cells = result.height * result.width;
  for_each_index(device, result.rows, [&](Index row) {
    const auto members = level.aggregates.members_of(row);
    for (Index at = result.offsets[row]; at < result.offsets[row + 1]; ++at) {
      float* block = result.block(at);
      for (int cell = 0; cell < cells; ++cell) block[cell] *= -weight;
      const auto member = std::ranges::lower_bound(members, result.indices[at]);
      if (member == members.end() || *member != result.indices[at]) continue;
      const float* own = tentative.block(tentative.offsets[row] + (member - members.begin()));
      for (int cell = 0; cell < cells; ++cell) block[cell] += own[cell];
    }
  });
  return result;
}

void add_to_diagonal(const Device& device, BlockMatrix& matrix, float shift) {
  for_each_index(device, matrix.rows, [&](Index node) {
    float* block = matrix.diagonal_block(node);
    for (int i = 0; i < matrix.height; ++i) block[i * matrix.height + i] += shift;
  });
}

// The Galerkin product of a level. With R and P it takes at most `room` bytes.
Coarsening next_level(const Device& device, const Level& level, const Candidates& candidates, float shift,
                      double room) {
  const BlockMatrix& matrix = *level.matrix;
  const int size = candidates.count > matrix.height ? grown_size(matrix.height) : matrix.height;
  Tentative tentative = fit_candidates(device, matrix, level.aggregates, candidates, size);
  const bool fills = on_any_rank(ranks_of(matrix), !smoothing_stays_sparse(matrix, level.aggregates));
  Coarsening next{
      fills ? std::move(tentative.restriction) : smoothed(device, tentative.restriction, level, room / 2),
      {},
      {},
      std::move(tentative.coarse)};
  next.prolongation = transposed(device, next.restriction);
  room -= 2 * next.restriction.bytes();
  if (matrix.halo) {
    finish_distributed_level(device, matrix, next, room);
  } else {
    next.matrix = galerkin_product(device, next.restriction, matrix, next.prolongation, room);
  }
  add_to_diagonal(device, next.matrix, shift);  // R R' is near the identity
  scale_nodes(device, next);
  return next;
}

// Aggregates end at a rank's border, which spoils them where most nodes lie near it. Every rank then takes
// the whole level, which by then is a small part of the work.
bool needs_gathering(const BlockMatrix& matrix, bool finest) {
  constexpr Index kLeastNodesOnRank = 200;
  if (!matrix.halo) return false;
  const Index nodes = matrix.halo->ranges().total();
  return nodes * matrix.height <= kMostDenseUnknowns ||
         (!finest && nodes < kLeastNodesOnRank * ranks_of(matrix).ranks());
}

// Nodes whose links all lead to other ranks stay single for as long as the levels are distributed.
bool hardly_shrinks(const BlockMatrix& fine, const BlockMatrix& coarse) {
  return fine.halo && 3 * coarse.halo->ranges().total() > 2 * fine.halo->ranges().total();
}

double bytes_of(const std::vector<Level>& levels) {
  double bytes = 0;
  for (const Level& level : levels)
    bytes += 2 * level.restriction->bytes() + (level.matrix ? level.matrix->bytes() : 0);
  return bytes;
}

bool has_aggregates(const Level& level) {
  return level.matrix && on_any_rank(ranks_of(*level.matrix), level.aggregates.count() > 0);
}

}  // namespace

Hierarchy Hierarchy::begin(const Call& call, const Csr& matrix, const RowDistribution& rows,
                           double most_bytes) {
  Hierarchy hierarchy(call, most_bytes);
  hierarchy.constants_ = hierarchy.add_level(finest_level(call.device(), matrix, rows));
  return hierarchy;
}

Candidates Hierarchy::add_level(Coarsening next) {
  call_.progress("coarsening", 0);
  const float strong_share = levels_.empty() ? kStrongOnFinest : kStrongOnCoarse;
  const bool finest = levels_.empty();
  const bool gather =
      needs_gathering(next.matrix, finest) ||
      (!finest && levels_.back().matrix && hardly_shrinks(*levels_.back().matrix, next.matrix));
  Level& level =
      levels_.emplace_back(Level{shared(std::move(next.restriction)), shared(std::move(next.prolongation))});
  // The finest level of a scalar problem is only scaled, by a matrix that is its own transpose.
  if (finest && next.matrix.height == 1) level.prolongation = level.restriction;
  if (gather) return add_level(gathered(device_, next.matrix, next.candidates));
  if (!next.matrix.halo && next.matrix.unknowns() <= kMostDenseUnknowns) {
    const auto inverse = shared(inverse_factor(next.matrix));
    levels_.push_back({inverse, shared(transposed(device_, *inverse))});
    return {};
  }
  level.top = spectral_top(device_, next.matrix);
  level.aggregates = aggregate(device_, next.matrix, strong_share);
  level.matrix = shared(std::move(next.matrix));
  return std::move(next.candidates);
}

void Hierarchy::coarsen(Candidates candidates, float shift) {
  if (!levels_.front().matrix) return;
  levels_.resize(1);
  while (has_aggregates(levels_.back())) {
    if (candidates.count == 1) relax(device_, levels_.back(), candidates.values);
    const double room = most_bytes_ - bytes_of(levels_);
    candidates =
        add_level(next_level(device_, levels_.back(), candidates, levels_.size() == 1 ? shift : 0, room));
  }
}

}  // namespace trivet::eigen::amg
