#include "plugins/eigen/interior/shifted_pencil.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "plugins/eigen/problem/memory.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// A Lanczos vector of which orthogonalisation leaves less is a few hundred roundings.
constexpr double kLeastShare = 1e-13;
// The pivot of a null vector holds the roundings of all rows, and is still far smaller than this.
constexpr double kSuspectPivot = 1e-7;

SparseRows identity_matrix(Index rows) {
  SparseRows identity;
  identity.reserve(rows, rows);
  for (Index row = 0; row < rows; ++row) {
    identity.add(row, 1);
    identity.end_row();
  }
  return identity;
}

// Whether A has an entry wherever B has one off the diagonal.
bool covers(const Csr& matrix, const Csr& mass) {
  for (Index row = 0; row < matrix.rows; ++row) {
    const auto columns = mass.columns_of(row);
    const bool diagonal = columns.size() == 1 && columns.front() == row;
    if (!diagonal && !std::ranges::includes(matrix.columns_of(row), columns)) return false;
  }
  return true;
}

// It has no values.
SparseRows joined_pattern(const Csr& matrix, const Csr& mass) {
  SparseRows pattern;
  pattern.columns.reserve(matrix.entries() + mass.entries());
  for (Index row = 0; row < matrix.rows; ++row) {
    std::ranges::set_union(matrix.columns_of(row), mass.columns_of(row), std::back_inserter(pattern.columns));
    pattern.end_row();
  }
  return pattern;
}

bool links_to_any(const Csr& matrix, Index row, std::span<const std::uint8_t> marked) {
  for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
    if (matrix.values[at] != 0 && marked[matrix.columns[at]] != 0) return true;
  }
  return false;
}

// That of a diagonal block which is zero in both matrices. It is grown from the shortest rows.
Index zero_block_order(const Csr& matrix, const Csr& mass, std::span<const std::uint8_t> zero_diagonal) {
  std::vector<Index> rows;
  for (Index row = 0; row < matrix.rows; ++row) {
    if (zero_diagonal[row] != 0) rows.push_back(row);
  }
  std::ranges::stable_sort(rows, {}, [&](Index row) { return matrix.columns_of(row).size(); });
  std::vector<std::uint8_t> taken(matrix.rows);
  for (const Index row : rows)
    taken[row] = links_to_any(matrix, row, taken) || links_to_any(mass, row, taken) ? 0 : 1;
  return std::ranges::count(taken, 1);
}

// The graph, the halves that it is cut into, and the coarser graphs with their weights.
double ordering_bytes(const Csr& pattern) {
  const double size = std::max<double>(node_size(pattern), run_length(pattern));
  return 32 * static_cast<double>(pattern.entries()) / (size * size) +
         128 * static_cast<double>(pattern.rows) / size;
}

[[noreturn]] void refuse_null_vector(Index row) {
  throw BadInput(
      fmt::format(
          "the matrix and the mass have a common null vector, which fits any value. Its largest entry is in "
          "row {}, counting from 1. Support that unknown or give it a mass; if it is a Lagrange multiplier, "
          "remove the constraint that repeats others",
          row + 1),
      {"matrix"});
}

}  // namespace

ShiftedPencil::ShiftedPencil(const Context& context, const Problem& problem, bool buckling)
    : call_(context.call),
      problem_(problem),
      buckling_(buckling),
      identity_(identity_matrix(problem.mass ? 0 : problem.rows())),
      mass_(problem.mass.value_or(identity_.view())),
      scales_(pencil_scales(context.device, problem.matrix, mass_, problem.definite_mass)),
      rows_(problem.rows()),
      kernels_(context.device, context.kernels, rows_),
      matrix_product_(kernels_.load(problem.matrix)),
      mass_product_(problem.mass ? kernels_.load(*problem.mass) : nullptr),
      product_(kernels_, problem.rows()),
      space_{call_, kernels_,
             [this](Block x) { return buckling_ ? times_matrix(x, product_) : times_mass(x, product_); },
             kLeastShare} {
  analyse(context);
}

void ShiftedPencil::analyse(const Context& context) {
  constexpr double kRowBytes = 96;  // the identity, the weights, a factor's scales, and an inspection
  const Phase phase(call_, "order");
  const Csr& matrix = problem_.matrix;
  std::vector<std::uint8_t> zero_diagonal(matrix.rows);
  for_each_row(context.device, {0, matrix.rows}, [&](Index row) {
    zero_diagonal[row] = entry(matrix, row, row) == 0 && entry(mass_, row, row) == 0 ? 1 : 0;
  });
  for (Index row = 0; row < matrix.rows; ++row) {
    if (scales_.matrix_weights[row] + scales_.mass_weights[row] == 0) refuse_null_vector(row);
  }
  multipliers_ = zero_block_order(matrix, mass_, zero_diagonal);

  held_bytes_ = context.held_bytes + kRowBytes * static_cast<double>(matrix.rows);
  const bool covered = covers(matrix, mass_);
  const double pattern_bytes =
      covered ? 0 : 4.0 * static_cast<double>(matrix.entries() + mass_.entries()) + ordering_bytes(mass_);
  require_memory(call_, held_bytes_ + pattern_bytes + ordering_bytes(matrix),
                 "ordering the matrix for its factor");
  const SymbolicFactor plan = symbolic_indefinite_factor(
      call_, covered ? matrix : joined_pattern(matrix, mass_).view(), zero_diagonal, context.ranks);

  const double factor_bytes = IndefiniteFactor::bytes(plan, context.device.workers());
  reserved_bytes_ = factor_bytes / 8;
  held_bytes_ += factor_bytes + reserved_bytes_;
  operations_per_row_ = plan.operations / static_cast<double>(matrix.rows);
  require_memory(call_, held_bytes_, "the factor alone");
  spare_bytes_ = static_cast<double>(call_.memory_bytes()) - held_bytes_;
  factor_.emplace(call_, plan, multipliers_);
}

std::optional<Inertia> ShiftedPencil::try_factor(double shift) {
  if (inertia_ && shift == shift_) return inertia_;
  const Phase phase(call_, "factor");
  const std::array terms{ScaledMatrix{problem_.matrix}, ScaledMatrix{mass_, -shift}};
  shift_ = shift;
  inertia_ = factor_->factorise(terms, reserved_bytes_ + spare_bytes_);
  return inertia_;
}

// A shift on a value could hide a null vector from one search, but hardly from two.
Count ShiftedPencil::factor_at(double shift, Direction direction) {
  constexpr int kMostMoves = 8;  // the last is about the size of the values
  constexpr double kStride = 32;
  constexpr int kEnoughSearches = 2;
  std::optional<Inertia> inertia;
  for (int move = 0; move <= kMostMoves; ++move) {
    const double moved =
        shift + (move > 0 ? sign_of(direction) * scales_.margin(shift) * std::pow(kStride, move - 1) : 0);
    inertia = try_factor(moved);
    if (!inertia) continue;
    if (buckling_ && moved == 0) require_definite_matrix(*inertia);
    if (inertia->least_pivot > kSuspectPivot) null_searches_ = kEnoughSearches;
    if (problem_.mass && !buckling_ && null_searches_ < kEnoughSearches) {
      refuse_common_null_vector();
      null_searches_ += inertia->perturbed == 0 ? 1 : 0;
    }
    if (inertia->perturbed == 0) return {moved, inertia->negative, inertia->coarseness};
  }
  throw Failure(fmt::format(
      "the factor at the shift {:.6g}, and at every shift near it, {}", shift * problem_.value_unit,
      inertia ? "is singular to rounding. Look for a part that has neither support nor mass"
              : "delays more pivots than fit. Allow more memory"));
}

// Three steps of inverse iteration, in the metric of the factor's scaling.
BlockBuffer ShiftedPencil::nearest_null_vector() {
  constexpr int kSteps = 3;
  BlockBuffer vector(kernels_, problem_.rows());
  const std::span<double> x(vector.reshape(1).data, problem_.rows());
  const auto weight = [&](Index row) {
    return scales_.matrix_weights[row] + (std::abs(shift_) + scales_.margin(0)) * scales_.mass_weights[row];
  };
  for (Index row = 0; row < problem_.rows(); ++row) x[row] = random_cell(0, row) * std::sqrt(weight(row));
  for (int step = 0; step < kSteps; ++step) {
    for (Index row = 0; step > 0 && row < problem_.rows(); ++row) x[row] *= weight(row);
    solve(vector.get(), vector.get());
  }
  return vector;
}

// Both A x and x'Bx vanish. A row with no mass is measured as if it were the
// lightest that has one.
void ShiftedPencil::refuse_common_null_vector() {
  const BlockBuffer vector = nearest_null_vector();
  BlockBuffer room(kernels_, problem_.rows());
  const double* x = vector.get().data;
  const double* ax = times_matrix(vector.get(), room).data;
  const double* bx = times_mass(vector.get(), product_).data;
  double residual = 0;
  double energy = 0;
  double xbx = 0;
  double mass = 0;
  Index peak = 0;
  for (Index row = 0; row < problem_.rows(); ++row) {
    const double stiffness = scales_.matrix_weights[row];
    residual += stiffness > 0 ? ax[row] * ax[row] / stiffness : 0;
    energy += stiffness * x[row] * x[row];
    xbx += x[row] * bx[row];
    mass += (scales_.mass_weights[row] > 0 ? scales_.mass_weights[row] : stiffness / scales_.largest_ratio) *
            x[row] * x[row];
    if (std::abs(x[row]) > std::abs(x[peak])) peak = row;
  }
  if (residual <= kNullShare * kNullShare * energy && xbx < kNullShare * mass) refuse_null_vector(peak);
}

void ShiftedPencil::require_definite_matrix(const Inertia& inertia) {
  bool singular = inertia.perturbed > 0;
  if (inertia.least_pivot < kSuspectPivot) {
    const BlockBuffer vector = nearest_null_vector();
    const double* x = vector.get().data;
    const double* ax = times_matrix(vector.get(), product_).data;
    double xax = 0;
    double energy = 0;
    for (Index row = 0; row < problem_.rows(); ++row) {
      xax += x[row] * ax[row];
      energy += scales_.matrix_weights[row] * x[row] * x[row];
    }
    singular = singular || std::abs(xax) <= kRounding * energy;
  }
  if (!singular && inertia.negative == 0) return;
  throw BadInput(
      "buckling needs a positive definite matrix, and this one " +
          (singular ? "is singular. Support the structure against every rigid motion"
                    : fmt::format("has negative eigenvalues: {}. Give the elastic stiffness as the matrix, "
                                  "without Lagrange multipliers",
                                  inertia.negative)),
      {"matrix"});
}

Count ShiftedPencil::horizon(Direction direction) {
  std::optional<Count>& known = horizons_[direction == Direction::kUp ? 1 : 0];
  if (!known) known = find_horizon(direction);
  return *known;
}

// Without a mass it is Gershgorin's bound. With one, the shift strides outwards until the count can change no
// more, or until the rounding of a singular B begins to rival A: a null vector gives no value, however it was
// rounded.
Count ShiftedPencil::find_horizon(Direction direction) {
  constexpr double kStride = 1e4;
  constexpr double kFarthest = 1e8;         // times the rows' largest ratio
  constexpr double kRivalledPivot = 1e-11;  // a thousand times the rounding of fourteen digits
  const double sign = sign_of(direction);
  const Index rows = problem_.rows();
  const Index final_count = direction == Direction::kUp ? rows - multipliers_ : multipliers_;
  if (!problem_.mass) {
    double bound = -std::numeric_limits<double>::infinity();
    for (Index row = 0; row < rows; ++row) {
      const double centre = entry(problem_.matrix, row, row);
      bound = std::max(bound, sign * centre + scales_.matrix_weights[row] - std::abs(centre));
    }
    return {sign * (bound + scales_.margin(bound)), final_count};
  }

  const double farthest = kFarthest * scales_.largest_ratio;
  Count found = factor_at(sign * 4 * scales_.typical_ratio, direction);
  double least_pivot = inertia_->least_pivot;
  for (double shift = found.shift; found.negative != final_count && std::abs(shift) < farthest;) {
    const double pivot_before = least_pivot;
    shift *= kStride;
    const std::optional<Inertia> inertia = try_factor(shift);
    if (!inertia || inertia->perturbed > 0) break;
    least_pivot = inertia->least_pivot;
    const bool singular_mass = least_pivot < pivot_before / std::sqrt(kStride);
    const double gained = sign * static_cast<double>(inertia->negative - found.negative);
    if (gained < 0 || (singular_mass && least_pivot < kRivalledPivot)) break;
    if (gained == 0) continue;
    if (!buckling_ && !problem_.definite_mass && shows_negative_mass(-shift / kStride, -shift)) break;
    found = {shift, inertia->negative, inertia->coarseness};
  }
  return found;
}

// The count falls as the shift rises only where B is negative. Rounding has then given its null vectors
// values of this size, and of both signs.
bool ShiftedPencil::shows_negative_mass(double near, double far) {
  const std::optional<Inertia> at_near = try_factor(near);
  const std::optional<Inertia> at_far = try_factor(far);
  return at_near && at_far && (far - near) * static_cast<double>(at_far->negative - at_near->negative) < 0;
}

// With a mass, it is worth its factors only for a shift that is far out.
double ShiftedPencil::within_horizon(double shift) {
  constexpr double kFarOut = 1e3;
  if (problem_.mass && std::abs(shift) <= kFarOut * scales_.typical_ratio) return shift;
  if (!problem_.mass || shift > 0) shift = std::min(shift, horizon(Direction::kUp).shift);
  if (!problem_.mass || shift < 0) shift = std::max(shift, horizon(Direction::kDown).shift);
  return shift;
}

Block ShiftedPencil::times_matrix(Block x, BlockBuffer& room) const {
  matrix_product_->multiply(x, room.reshape(x.columns));
  return room.get();
}

Block ShiftedPencil::times_mass(Block x, BlockBuffer& room) const {
  if (!mass_product_) return x;
  mass_product_->multiply(x, room.reshape(x.columns));
  return room.get();
}

void ShiftedPencil::solve(Block in, Block out) {
  const Phase phase(call_, "solve");
  factor_->solve(in, out);
}

}  // namespace trivet::eigen
