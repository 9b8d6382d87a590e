#include "plugins/eigen/interior/found_pairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

#include "plugins/eigen/problem/convergence.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

// For each column, the sum of term(row, cell) over its rows, where `cell` counts through the block.
template <class Term>
std::vector<double> column_sums(const Device& device, Block shape, const Term& term) {
  std::vector<std::vector<double>> pieces((shape.rows + kRowGrain - 1) / kRowGrain);
  device.for_ranges(shape.rows, kRowGrain, [&](Range rows, int /*worker*/) {
    std::vector<double> sums(shape.columns);
    for (Index row = rows.begin; row < rows.end; ++row) {
      for (Index j = 0; j < shape.columns; ++j) sums[j] += term(row, row * shape.columns + j);
    }
    pieces[rows.begin / kRowGrain] = std::move(sums);
  });
  std::vector<double> total(shape.columns);
  for (const std::vector<double>& piece : pieces)
    std::ranges::transform(total, piece, total.begin(), std::plus());
  return total;
}

std::vector<double> dots(const Device& device, Block x, Block y) {
  return column_sums(device, x, [&](Index /*row*/, Index cell) { return x.data[cell] * y.data[cell]; });
}

std::vector<double> weighted_squares(const Device& device, Block x, std::span<const double> weights) {
  return column_sums(device, x,
                     [&](Index row, Index cell) { return weights[row] * x.data[cell] * x.data[cell]; });
}

// x -= blocks coefficients.
void subtract(BlockKernels& kernels, Block x, Blocks blocks, const DenseMatrix& coefficients) {
  DenseMatrix all(coefficients.rows + x.columns, x.columns);
  std::ranges::transform(coefficients.cells, all.cells.begin(), std::negate());
  for (int j = 0; j < x.columns; ++j) all(coefficients.rows + j, j) = 1;
  std::vector<Block> in(blocks.begin(), blocks.end());
  in.push_back(x);
  kernels.combine(in, all, std::array{x});
}

}  // namespace

std::span<const FoundPair> FoundPairs::between(double lower, double upper) const {
  const auto first = std::ranges::upper_bound(pairs_, lower, {}, &FoundPair::value);
  return {first, std::ranges::upper_bound(first, pairs_.end(), upper, {}, &FoundPair::value)};
}

std::vector<Block> FoundPairs::vectors_between(double lower, double upper) const {
  std::set<int> groups;
  for (const FoundPair& pair : between(lower, upper)) groups.insert(pair.group);
  std::vector<Block> blocks;
  for (const int group : groups) blocks.push_back(groups_[group].vectors.get());
  return blocks;
}

std::vector<Block> FoundPairs::all_vectors() const {
  std::vector<Block> blocks;
  for (const Candidates& group : groups_) blocks.push_back(group.vectors.get());
  return blocks;
}

std::vector<double> FoundPairs::all_values() const {
  std::vector<double> values;
  for (const Candidates& group : groups_)
    values.insert(values.end(), group.values.begin(), group.values.end());
  return values;
}

RawVector<double> FoundPairs::vectors_of(std::span<const FoundPair> chosen) const {
  const std::vector<Block> blocks = all_vectors();
  RawVector<double> cells(kernels_.rows() * chosen.size());
  for_each_row(pencil_.space().call.device(), {0, kernels_.rows()}, [&](Index row) {
    double* to = cells.data() + row * chosen.size();
    for (const FoundPair& pair : chosen)
      *to++ = blocks[pair.group].data[row * blocks[pair.group].columns + pair.column];
  });
  return cells;
}

// The first correction purifies and refines. More follow while they bring more pairs to converge, or none has
// yet.
std::vector<double> FoundPairs::accept(Candidates candidates, const Standard& standard) {
  constexpr int kMostCorrections = 4;
  BlockBuffer residuals(kernels_, kernels_.rows());
  std::size_t passed_before = 0;
  for (int corrections = 0; !candidates.values.empty(); ++corrections) {
    if (!orthonormal(candidates.vectors.get(), standard.overlap)) rayleigh_ritz(candidates, all_vectors());
    if (candidates.values.empty()) break;
    std::vector<FoundPair> passed;
    for (FoundPair& pair : measure(candidates, residuals)) {
      if (converged(pair, candidates.vectors.get(), standard.tolerance_share)) passed.push_back(pair);
    }
    const bool stuck = corrections > 1 && !passed.empty() && passed.size() <= passed_before;
    if (passed.size() == candidates.values.size() || stuck || corrections == kMostCorrections) {
      bound_errors(candidates, residuals.get(), passed);
      residuals.release();
      std::vector<double> values;
      for (const FoundPair& pair : passed) values.push_back(pair.value());
      add(std::move(passed), std::move(candidates.vectors));
      return values;
    }
    passed_before = passed.size();
    correct(candidates, residuals, standard);
  }
  return {};
}

void FoundPairs::adopt(std::vector<FoundPair> pairs, BlockBuffer vectors) {
  if (orthonormal(vectors.get(), kStrict.overlap)) {
    for (int j = 0; j < std::ssize(pairs); ++j) pairs[j].column = j;
    add(std::move(pairs), std::move(vectors));
    return;
  }
  Candidates candidates{std::move(vectors)};
  for (const FoundPair& pair : pairs) candidates.values.push_back(pair.value());
  accept(std::move(candidates), kStrict);
}

void FoundPairs::forget_if(const std::function<bool(const FoundPair&)>& unwanted) {
  std::vector<std::vector<FoundPair>> kept(groups_.size());
  for (const FoundPair& pair : pairs_) {
    if (!unwanted(pair)) kept[pair.group].push_back(pair);
  }
  pairs_.clear();
  std::vector<Candidates> groups = std::exchange(groups_, {});
  for (std::size_t group = 0; group < groups.size(); ++group) {
    std::ranges::sort(kept[group], {}, &FoundPair::column);
    add(std::move(kept[group]), std::move(groups[group].vectors));
  }
}

// Also to the vectors found.
bool FoundPairs::orthonormal(Block x, double overlap) const {
  std::vector<Block> blocks = all_vectors();
  blocks.push_back(x);
  DenseMatrix sums = kernels_.gram(blocks, std::array{pencil_.space().weigh(x)});
  for (int j = 0; j < x.columns; ++j) sums(sums.rows - x.columns + j, j) -= 1;
  return std::ranges::all_of(sums.cells, [&](double sum) { return std::abs(sum) <= overlap; });
}

// Makes the candidates the Ritz pairs of their span, less that of `against`. Those that lay in it are lost.
void FoundPairs::rayleigh_ritz(Candidates& candidates, Blocks against) const {
  constexpr double kLeastNewShare = 1e-3;
  InnerProductSpace space = pencil_.space();
  space.least_share = kLeastNewShare;
  Block x = candidates.vectors.get();
  space.orthonormalise(x, against, against);
  candidates.values.clear();
  if (x.columns == 0) return;
  BlockBuffer room(kernels_, kernels_.rows());
  const Block image = pencil_.buckling() ? pencil_.times_mass(x, room) : pencil_.times_matrix(x, room);
  const RitzStep ritz = dense_pairs(space.call, {kernels_.gram(std::array{x}, std::array{image})}, x.columns,
                                    Accuracy::kOfEach);
  kernels_.combine(std::array{x}, ritz.coefficients, std::array{room.reshape(x.columns)});
  candidates.vectors = std::move(room);
  for (const double value : ritz.values) candidates.values.push_back(pencil_.buckling() ? 1 / value : value);
}

// The values become the Rayleigh quotients. A vector that lies in B's null space makes no pair.
std::vector<FoundPair> FoundPairs::measure(Candidates& candidates, BlockBuffer& residuals) const {
  const Device device = pencil_.space().call.device();
  const Block x = candidates.vectors.get();
  BlockBuffer room(kernels_, kernels_.rows());
  const Block ax = pencil_.times_matrix(x, residuals);
  const Block bx = pencil_.times_mass(x, room);
  const std::vector<double> xax = dots(device, x, ax);
  const std::vector<double> xbx = dots(device, x, bx);
  std::ranges::transform(xax, xbx, candidates.values.begin(), std::divides());
  const ResidualSquares squares = kernels_.residuals(ax, bx, candidates.values);
  const std::vector<double> energies = weighted_squares(device, x, pencil_.scales().matrix_weights);
  const std::vector<double> masses = weighted_squares(device, x, pencil_.scales().mass_weights);
  // The smooth modes of a fine mesh can cancel in both sums too, but stay far more certain than this.
  const double widest_rounding = kSourcePrecision * pencil_.scales().typical_ratio;
  std::vector<FoundPair> pairs;
  for (int j = 0; j < x.columns; ++j) {
    if (!(std::abs(xbx[j]) > kNullShare * masses[j])) continue;
    const double value = candidates.values[j];
    const double terms = (energies[j] + std::abs(value) * masses[j]) / std::abs(xbx[j]);
    const double rounding = kRounding * std::max(terms, pencil_.scales().least_ratio);
    const bool cancels =
        std::abs(xax[j]) <= kNullShare * energies[j] && std::abs(xbx[j]) <= kSourcePrecision * masses[j];
    pairs.push_back({.ritz = {.value = value,
                              .residual = std::sqrt(squares.residual[j]),
                              .weighted = std::sqrt(squares.weighted[j]),
                              .energy = energies[j] / std::abs(xbx[j])},
                     .rounding = rounding,
                     .indeterminate = cancels && rounding >= widest_rounding && !pencil_.buckling(),
                     .column = j});
  }
  return pairs;
}

// A residual that is near the rounding level can be no smaller, and need only meet the whole tolerance.
bool FoundPairs::converged(FoundPair& pair, Block x, double tolerance_share) const {
  constexpr double kNearRounding = 100;
  const Problem& problem = pencil_.problem();
  RitzValue& ritz = pair.ritz;
  const auto within = [&](double share) {
    return ritz.value != 0 && ritz.within(share * problem.target.tolerance);
  };
  if (!std::isfinite(ritz.value + ritz.residual)) return false;
  if (within(ritz.error_bound() <= kNearRounding * pair.rounding ? 1 : tolerance_share)) return true;
  const Call& call = pencil_.space().call;
  call.check_stop();
  ritz = inspect(call.device(), problem, kernels_.distribution(), x.data + pair.column, x.columns);
  const bool at_rounding = ritz.at_rounding || ritz.residual == 0;
  ritz.at_rounding = at_rounding && !within(1);
  return at_rounding || within(tolerance_share);
}

// Returns the parts that z had along the blocks.
DenseMatrix FoundPairs::project_out(Blocks blocks, Block z) const {
  DenseMatrix parts = kernels_.gram(blocks, std::array{pencil_.space().weigh(z)});
  subtract(kernels_, z, blocks, parts);
  return parts;
}

// Without a mass, an eigenvalue lies within |r|. With one that would take the inverse of B. But the shifted
// inverse is symmetric too, and has the residual z / (value - shift), where z = (A - shift B)^-1 r. So it has
// a value within the share |z| of its own, and the pencil has one within about |z| |value - shift|. The parts
// of z along known vectors that are nearer the shift are scaled back to their size in r. The residuals are
// overwritten.
void FoundPairs::bound_errors(const Candidates& candidates, Block residuals,
                              std::span<FoundPair> pairs) const {
  // The roundings of a row's sum add up, unless the pair has been inspected in extended precision.
  const auto rounding = [&](const FoundPair& pair) {
    return pair.rounding * (pair.ritz.one_rounding > 0 ? 1 : std::sqrt(pencil_.scales().longest_row));
  };
  for (FoundPair& pair : pairs) pair.error = pair.ritz.error_bound() + rounding(pair);
  if (!pencil_.problem().mass || pairs.empty()) return;
  pencil_.solve(residuals, residuals);
  std::vector<Block> known = all_vectors();
  std::vector<double> values = all_values();
  known.push_back(candidates.vectors.get());
  values.insert(values.end(), candidates.values.begin(), candidates.values.end());
  const DenseMatrix parts = project_out(known, residuals);
  const std::vector<double> rest =
      dots(pencil_.space().call.device(), residuals, pencil_.space().weigh(residuals));
  for (FoundPair& pair : pairs) {
    const double distance = std::abs(pair.value() - pencil_.shift());
    double square = std::abs(rest[pair.column]) * distance * distance;
    for (int i = 0; i < parts.rows; ++i) {
      square +=
          std::pow(parts(i, pair.column) * std::min(distance, std::abs(values[i] - pencil_.shift())), 2);
    }
    const double bound = std::sqrt(square);
    pair.error = bound * (bound < distance / 2 ? distance / (distance - bound) : 2) + rounding(pair);
  }
}

// x -= (A - shift B)^-1 r is a step of inverse iteration that the factor's own errors do not limit.
void FoundPairs::correct(Candidates& candidates, BlockBuffer& residuals, const Standard& standard) {
  const Block x = candidates.vectors.get();
  pencil_.solve(residuals.get(), residuals.get());
  std::transform(x.data, x.data + x.cells(), residuals.get().data, x.data, std::minus());
  rayleigh_ritz(candidates, all_vectors());
  if (groups_.empty() || candidates.values.empty()) return;
  measure(candidates, residuals);
  shed_inherited_errors(candidates, residuals.get(), standard);
}

// A vector x that is orthogonal to a found vector y has the error that y has along x. First-order
// perturbation theory takes it out: x -= y y'r / y'(A - value B) y. If the two would then overlap too much, x
// keeps it, or y is given up.
void FoundPairs::shed_inherited_errors(const Candidates& candidates, Block residuals,
                                       const Standard& standard) {
  constexpr double kLargePart = 0.1;  // of the largest that any y has in the residual
  const std::vector<Block> found = all_vectors();
  const std::vector<double> values = all_values();
  const DenseMatrix parts = kernels_.gram(found, std::array{residuals});
  DenseMatrix shares(parts.rows, parts.columns);
  std::vector<bool> spoilt(parts.rows);
  for (int j = 0; j < parts.columns; ++j) {
    double largest = 0;
    for (int i = 0; i < parts.rows; ++i) largest = std::max(largest, std::abs(parts(i, j)));
    for (int i = 0; i < parts.rows; ++i) {
      const double gap = values[i] - candidates.values[j];
      const double share = parts(i, j) * (pencil_.buckling() ? values[i] : 1) / gap;
      if (std::abs(share) <= standard.overlap / 2) {
        shares(i, j) = share;
      } else if (std::abs(share) < 1 && std::abs(parts(i, j)) >= kLargePart * largest) {
        spoilt[i] = true;
      }
    }
  }
  subtract(kernels_, candidates.vectors.get(), found, shares);
  if (!standard.gives_up_others) return;
  forget_if([&](const FoundPair& pair) -> bool {
    return spoilt[total_columns(Blocks(found).first(pair.group)) + pair.column];
  });
}

void FoundPairs::add(std::vector<FoundPair> pairs, BlockBuffer vectors) {
  if (pairs.empty()) return;
  Candidates& group = groups_.emplace_back(Candidates{std::move(vectors)});
  std::vector<Pick> picks;
  for (FoundPair& pair : pairs) {
    picks.push_back({std::exchange(pair.column, static_cast<int>(picks.size()))});
    pair.group = static_cast<int>(groups_.size()) - 1;
    group.values.push_back(pair.value());
  }
  if (std::ssize(picks) < group.vectors.get().columns) {
    BlockBuffer kept(kernels_, kernels_.rows());
    kernels_.pick(group.vectors.get(), picks, {}, kept.reshape(static_cast<int>(picks.size())));
    group.vectors = std::move(kept);
  }
  pairs_.insert(pairs_.end(), pairs.begin(), pairs.end());
  std::ranges::stable_sort(pairs_, {}, &FoundPair::value);
}

}  // namespace trivet::eigen
