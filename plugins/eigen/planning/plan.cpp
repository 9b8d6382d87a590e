#include "plugins/eigen/planning/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "plugins/eigen/preconditioners/amg/nodes.hpp"
#include "plugins/eigen/problem/memory.hpp"
#include "plugins/lib/linalg/dense/symmetric_eigen.hpp"
#include "plugins/lib/linalg/sparse/structure.hpp"

namespace trivet::eigen {
namespace {

using Kind = PreconditionerKind;

// In the order of PreconditionerKind.
constexpr std::array kNames{"none", "jacobi",   "ssor",     "chebyshev", "chebyshev",
                            "amg",  "cholesky", "cholesky", "cholesky"};

// The cells between each row's first entry and the diagonal, which hold a factor in the matrix's own order.
double envelope(const Csr& matrix) {
  Index cells = 0;
  for (Index row = 0; row < matrix.rows; ++row) cells += row + 1 - matrix.columns_of(row).front();
  return static_cast<double>(cells);
}

// How many rows lie at each distance from the row `first`, by a breadth-first search. It ends once it has
// reached `most` rows, so the last number may be too low.
std::vector<Index> level_sizes(const Csr& matrix, Index first, Index most) {
  std::vector<std::uint8_t> reached(matrix.rows);
  std::vector<std::int32_t> level{static_cast<std::int32_t>(first)};
  reached[first] = 1;
  std::vector<Index> sizes;
  for (Index left = most - 1; !level.empty(); left -= std::ssize(level)) {
    sizes.push_back(std::ssize(level));
    for (const std::int32_t row : std::exchange(level, {})) {
      if (std::ssize(level) >= left) break;
      for (const std::int32_t column : matrix.columns_of(row)) {
        if (std::exchange(reached[column], 1) == 0) level.push_back(column);
      }
    }
  }
  return sizes;
}

// The rows within r links of one grow as r^3 in a solid's mesh, and more slowly in any other. They grow
// faster among the states of many particles and in random graphs, whose factors and coarse levels both fill
// in.
bool grows_faster_than_a_mesh(const Csr& matrix) {
  constexpr Index kMostRows = 16384;
  constexpr double kMostMeshDimension = 3.6;
  std::vector<Index> within = level_sizes(matrix, matrix.rows / 2, std::min(kMostRows, matrix.rows / 2));
  std::partial_sum(within.begin(), within.end(), within.begin());
  for (std::size_t far = std::max<std::size_t>(within.size(), 4) - 2; far < within.size(); ++far) {
    const std::size_t near = far / 2;
    const double radii = (static_cast<double>(far) + 0.5) / (static_cast<double>(near) + 0.5);
    if (static_cast<double>(within[far]) >
        std::pow(radii, kMostMeshDimension) * static_cast<double>(within[near])) {
      return true;
    }
  }
  return false;
}

// A polynomial's degree grows with the root of the largest value, which a few stiff rows or hubs would set.
bool has_even_diagonal(const Problem& problem) {
  constexpr double kMostToMean = 8;
  double largest = 0;
  double sum = 0;
  for (Index row = 0; row < problem.rows(); ++row) {
    const double ratio = problem.diagonal[row] / problem.mass_diagonal(row);
    largest = std::max(largest, ratio);
    sum += ratio;
  }
  return largest * static_cast<double>(problem.rows()) <= kMostToMean * sum;
}

bool is_diagonal(const Csr& matrix) {
  for (Index row = 0; row < matrix.rows; ++row) {
    for (Index at = matrix.offsets[row]; at < matrix.offsets[row + 1]; ++at) {
      if (matrix.columns[at] != row && matrix.values[at] != 0) return false;
    }
  }
  return true;
}

// In meshes and networks the best separator has a third of that level's rows or more, and becomes a full
// block of the factor. In a tree it has one row, so this may delay the ordering only so far.
double least_factor_seconds(const CostModel& costs, Index widest_level) {
  constexpr double kMostOrderings = 20;
  const double rows = static_cast<double>(widest_level) / 3;
  return std::min(costs.cholesky({rows * rows / 2, rows * rows * rows / 3}, sizeof(float)).seconds(),
                  kMostOrderings * costs.ordering_seconds());
}

Workload workload_of(const Context& context, const Problem& problem, const Csr& matrix) {
  return {.rows = static_cast<double>(problem.rows()),
          .entries = static_cast<double>(matrix.entries()),
          .k = problem.target.count,
          .by_lobpcg = context.settings.method == Method::kLobpcg,
          .has_mass = problem.mass.has_value(),
          .has_start = problem.start_columns > 0,
          .workers = context.device.workers(),
          .ranks = context.ranks.ranks(),
          .on_host = context.kernels.in_host_memory(),
          .node_size = node_size(matrix),
          .run_length = run_length(matrix)};
}

}  // namespace

const char* name_of(Kind kind) { return kNames[static_cast<int>(kind)]; }

Kind kind_named(const std::string& name) {
  const auto found = std::find(kNames.begin(), kNames.end(), name);
  return found == kNames.end() ? Kind::kPolynomial : static_cast<Kind>(found - kNames.begin());
}

// Up to kMostSerialOrder a dense solve takes less time than setting up an iteration. And where LOBPCG's three
// blocks would span most of the space, it has nothing to gain.
bool suits_dense(Index rows, Index k) { return rows <= kMostSerialOrder || rows <= 5 * k; }

Forecast forecast_without_factor(const CostModel& costs, Kind kind) {
  if (kind == Kind::kPolynomial || kind == Kind::kFilter) return costs.chebyshev();
  return kind == Kind::kAmg ? costs.amg() : (kind == Kind::kSsor ? costs.ssor() : costs.jacobi());
}

bool can_filter(const Settings& settings, const Problem& problem) {
  return settings.method == Method::kLobpcg && kind_named(settings.preconditioner) == Kind::kPolynomial &&
         (!problem.mass || (problem.definite_mass && is_diagonal(*problem.mass)));
}

Planner::Planner(const Context& context, const Problem& problem, const Csr& matrix)
    : context_(context), problem_(problem), matrix_(matrix), costs_(workload_of(context, problem, matrix)) {}

Plan Planner::first_plan() {
  const std::string& name = context_.settings.preconditioner;
  const Kind kind = kind_named(name);
  // Only a factor's inertia can tell such a mass's null vectors from those of very negative values.
  if (!problem_.definite && (is_factor(kind) || !problem_.definite_mass)) throw NeedsIndefiniteFactor();
  if (!is_factor(kind)) {
    require_memory(context_.call, context_.held_bytes + forecast(kind).bytes,
                   fmt::format("a solve with {}", name_of(kind)), ", or seek fewer pairs");
    if (!problem_.definite && can_filter(context_.settings, problem_)) return filter_plan();
    if (name != "auto") return kind == Kind::kPolynomial && suits_filter() ? filter_plan() : Plan{kind};
    if (!problem_.definite) return {Kind::kJacobi};
    const Plan plan = cheapest_plan();
    if (!is_factor(plan.preconditioner) && suits_filter()) return filter_plan();
    if (plan.preconditioner == Kind::kPolynomial && std::isinf(problem_.target.ceiling)) {
      context_.call.note(fmt::format(
          "Memory was too short for multigrid, which needs {:.4g} MB in all and takes fewer steps.",
          (held_bytes() + forecast(Kind::kAmg).bytes) / 1e6));
    }
    return plan;
  }
  const char* advice = ", or leave the preconditioner at auto";
  require_memory(context_.call, context_.held_bytes + costs_.ordering_bytes(), "ordering the Cholesky factor",
                 advice);
  symbolic();
  require_memory(context_.call, context_.held_bytes + forecast(kind).bytes,
                 "a solve with the Cholesky factor", advice);
  return factor_plan();
}

void Planner::change_method(Kind current) {
  costs_ = CostModel(workload_of(context_, problem_, matrix_));
  require_memory(context_.call, context_.held_bytes + forecast(current).bytes,
                 "finishing the pairs by lobpcg");
}

// A factor's cost is known only after the ordering, which is wasted if multigrid wins. So the matrix is
// ordered only if that is cheap beside multigrid's whole solve.
Plan Planner::cheapest_plan() {
  constexpr double kOrderingShare = 0.4;
  constexpr double kUnnoticedSeconds = 0.02;
  const Plan iterative{fits(forecast(Kind::kAmg).bytes) ? Kind::kAmg : Kind::kPolynomial};
  if (costs_.ordering_seconds() > kUnnoticedSeconds && suits_filter()) return iterative;
  double to_beat = forecast(iterative).seconds();
  // On frames and shells without regular nodes, multigrid has taken 5 to 30 times its forecast.
  constexpr double kWithoutNodes = 5;
  if (costs_.ordering_seconds() > kUnnoticedSeconds && node_size(matrix_) == 1 && !diffusion_like(matrix_) &&
      amg::find_nodes(context_.device, matrix_).size == 1) {
    to_beat *= kWithoutNodes;
  }
  const bool dear = costs_.ordering_seconds() > std::max(kOrderingShare * to_beat, kUnnoticedSeconds);
  // If the factor loses, the ordering stays for a later move to it. That is a quarter of what making it
  // takes.
  const double bytes =
      std::max(costs_.ordering_bytes(), forecast(iterative).bytes + costs_.ordering_bytes() / 4);
  if ((dear && !keeps_order()) || !fits(bytes)) return iterative;
  symbolic();
  const Plan factored = factor_plan();
  // Multigrid's forecast holds for well-shaped meshes, and a factor's for any matrix.
  constexpr double kForCertainty = 1.25;
  const Forecast factor = forecast(factored);
  return factor.seconds() < kForCertainty * to_beat + kUnnoticedSeconds && fits(factor.bytes) ? factored
                                                                                              : iterative;
}

bool Planner::suits_filter() const {
  return can_filter(context_.settings, problem_) && has_even_diagonal(problem_) &&
         grows_faster_than_a_mesh(matrix_);
}

Plan Planner::filter_plan() {
  const int width = filter_width(problem_.target.count);
  const double wider = costs_.with_least_width(width).chebyshev().bytes;
  if (fits(wider)) {
    least_filter_width_ = width;
    filter_bytes_ = wider - costs_.chebyshev().bytes;
  }
  return {Kind::kFilter};
}

CostModel Planner::filter_costs() const { return costs_.with_least_width(least_filter_width_); }

double Planner::room_for_copy() const {
  return static_cast<double>(context_.call.memory_bytes()) - held_bytes() - costs_.chebyshev().bytes;
}

// Lanczos needs the matrix's own factor, and kernels that take any number of blocks, which a GPU's do not. It
// has no use for a start, which spares LOBPCG up to half of its steps.
Plan Planner::factor_plan() const {
  const KrylovShape shape(problem_.rows(), problem_.target.count);
  const Plan by_lanczos{Kind::kDoubleFactor, true};
  Forecast lobpcg = forecast(Kind::kSingleFactor);
  if (problem_.start_columns > 0) lobpcg.steps /= 2;
  const bool possible = context_.settings.method == Method::kLobpcg && context_.kernels.in_host_memory() &&
                        matrix_.values == problem_.matrix.values &&
                        !suits_dense(problem_.rows(), problem_.target.count) &&
                        context_.settings.max_iterations > 4 * shape.most / shape.width;
  const Forecast lanczos = forecast(by_lanczos);
  return possible && lanczos.seconds() < lobpcg.seconds() && fits(lanczos.bytes) ? by_lanczos
                                                                                 : Plan{Kind::kSingleFactor};
}

// Cheaper guesses at the factor's cost come before the ordering.
bool Planner::factor_pays(Kind current, Kind factor, double seconds, double other_bytes) {
  if (!symbolic_) {
    constexpr double kFactorToOrdering = 2;  // the least that ordering, factor and solves take in all
    if (seconds < kFactorToOrdering * costs_.ordering_seconds()) return false;
    if (!fits(forecast(current).bytes + costs_.ordering_bytes())) return false;
    if (!widest_level_) widest_level_ = std::ranges::max(level_sizes(matrix_, 0, matrix_.rows));
    if (seconds < least_factor_seconds(costs_, *widest_level_)) return false;
    symbolic();
  }
  return !(seconds < forecast(factor).seconds()) && fits(forecast(factor).bytes + other_bytes);
}

void Planner::refuse_to_crawl(Kind current, double seconds) const {
  constexpr double kLongSeconds = 5;
  constexpr double kSlower = 20;
  if (context_.settings.preconditioner != "auto" || seconds < kLongSeconds) return;
  std::vector<Kind> stronger;
  if (current == Kind::kPolynomial) stronger.push_back(Kind::kAmg);
  if (symbolic_ && !is_factor(current)) stronger.push_back(Kind::kSingleFactor);
  std::erase_if(stronger, [&](Kind kind) { return fits(forecast(kind).bytes); });
  if (std::ranges::none_of(stronger,
                           [&](Kind kind) { return seconds >= kSlower * forecast(kind).seconds(); }))
    return;
  const Kind least = std::ranges::min(stronger, {}, [&](Kind kind) { return forecast(kind).bytes; });
  const std::string advice =
      fmt::format(". What fits would take many times as long: to wait for that, set preconditioner to {}",
                  name_of(current));
  require_memory(context_.call, held_bytes() + forecast(least).bytes,
                 fmt::format("a solve with {}", name_of(least)), advice.c_str());
}

Index Planner::room_for_levels() const {
  const double ordering = symbolic_ ? costs_.ordering_bytes() / 4 : 0;
  return context_.call.memory_bytes() -
         static_cast<Index>(held_bytes() + ordering + costs_.amg().bytes - costs_.amg_level_bytes());
}

Forecast Planner::forecast(Kind kind) const {
  if (!is_factor(kind)) return forecast_without_factor(costs_, kind);
  return costs_.cholesky({symbolic_->entries, symbolic_->operations},
                         kind == Kind::kSingleFactor ? sizeof(float) : sizeof(double));
}

Forecast Planner::forecast(Plan plan) const {
  return plan.lanczos ? costs_.lanczos({symbolic_->entries, symbolic_->operations})
                      : forecast(plan.preconditioner);
}

const SymbolicFactor& Planner::symbolic() {
  if (!symbolic_) {
    const Phase phase(context_.call, "order");
    symbolic_ = symbolic_factor(context_.call, matrix_, context_.ranks,
                                keeps_order() ? Ordering::kAsGiven : Ordering::kDissection);
  }
  return *symbolic_;
}

bool Planner::fits(double bytes) const {
  return held_bytes() + bytes <= static_cast<double>(context_.call.memory_bytes());
}

// A narrow band is factored as it stands in less time than an ordering takes. But ranks cannot share its one
// path.
bool Planner::keeps_order() const {
  return context_.ranks.ranks() == 1 &&
         CostModel::band_seconds(envelope(matrix_)) < costs_.ordering_seconds();
}

}  // namespace trivet::eigen
