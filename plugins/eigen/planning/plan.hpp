// Chooses how to solve one component: which preconditioner comes first, and whether Lanczos precedes LOBPCG.
//
// `auto` takes what the cost model predicts to finish first, among the choices that fit in memory. A factor's
// cost is known only once the matrix has been ordered, so the planner also owns that ordering, and makes it
// on demand.
#pragma once

#include <exception>
#include <optional>

#include "plugins/eigen/planning/costs.hpp"
#include "plugins/eigen/problem/problem.hpp"
#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::eigen {

// From weak to strong.
enum class PreconditionerKind {
  kNone,
  kJacobi,
  kSsor,
  kPolynomial,  // Chebyshev's, in the matrix scaled by its diagonal, as an inverse
  kFilter,      // Chebyshev's, in the problem's own matrix, fitted to the Ritz values at each step
  kAmg,
  kSingleFactor,
  kDoubleFactor,
  kDampedFactor,  // in float64, of a matrix whose diagonal is raised a little
};

// The problem is better left to Lanczos on an indefinite factor, or can be solved in no other way.
struct NeedsIndefiniteFactor : std::exception {};

// The filter needs a block of vectors and a diagonal mass, and the user must not have named another.
bool can_filter(const Settings& settings, const Problem& problem);

inline bool is_factor(PreconditionerKind kind) { return kind >= PreconditionerKind::kSingleFactor; }
// As the parameter `preconditioner` spells it.
const char* name_of(PreconditionerKind kind);
// For `auto`, the one that it falls back on.
PreconditionerKind kind_named(const std::string& name);

// Whether a component is solved densely, whatever the method.
bool suits_dense(Index rows, Index k);

struct Plan {
  PreconditionerKind preconditioner = PreconditionerKind::kNone;
  bool lanczos = false;
};

// For `kind`, which is not a factor.
Forecast forecast_without_factor(const CostModel& costs, PreconditionerKind kind);

class Planner {
 public:
  // `matrix` is the problem's, with a positive diagonal.
  Planner(const Context& context, const Problem& problem, const Csr& matrix);

  [[nodiscard]] const Csr& matrix() const { return matrix_; }

  // Throws Failure if the preconditioner that the user has named does not fit in memory, and
  // NeedsIndefiniteFactor.
  Plan first_plan();

  // After the method in the settings has changed. Throws Failure if it does not fit beside that
  // preconditioner.
  void change_method(PreconditionerKind current);

  // Whether a solve with this factor, in place of the `current` preconditioner, is predicted to take no more
  // than `seconds`, and fits in memory beside `other_bytes`.
  bool factor_pays(PreconditionerKind current, PreconditionerKind factor, double seconds,
                   double other_bytes = 0);

  // Throws Failure if the `current` preconditioner would take `seconds` more, which is very long beside one
  // that only memory keeps `auto` from taking.
  void refuse_to_crawl(PreconditionerKind current, double seconds) const;

  // The memory that a solve with multigrid leaves for its levels.
  [[nodiscard]] Index room_for_levels() const;

  // What a solve with a polynomial leaves for a compact copy of the matrix.
  [[nodiscard]] double room_for_copy() const;
  // The vectors that LOBPCG iterates with the filter, where memory allows more than it has otherwise.
  [[nodiscard]] int least_filter_width() const { return least_filter_width_; }
  [[nodiscard]] CostModel filter_costs() const;
  [[nodiscard]] bool fits(double bytes) const;

  // That of a factor needs `symbolic` first.
  [[nodiscard]] Forecast forecast(PreconditionerKind kind) const;

  // Orders the matrix at the first call.
  const SymbolicFactor& symbolic();

 private:
  Plan cheapest_plan();
  Plan filter_plan();
  [[nodiscard]] bool suits_filter() const;
  [[nodiscard]] Plan factor_plan() const;
  [[nodiscard]] Forecast forecast(Plan plan) const;
  [[nodiscard]] double held_bytes() const { return context_.held_bytes + filter_bytes_; }
  [[nodiscard]] bool keeps_order() const;

  const Context& context_;
  const Problem& problem_;
  Csr matrix_;
  CostModel costs_;
  int least_filter_width_ = 0;
  double filter_bytes_ = 0;  // by which its wider blocks exceed those of any later preconditioner
  std::optional<Index> widest_level_;
  std::optional<SymbolicFactor> symbolic_;
};

}  // namespace trivet::eigen
