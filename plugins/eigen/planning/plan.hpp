// Chooses how to solve one component: which preconditioner comes first, and whether Lanczos precedes LOBPCG.
//
// `auto` takes what the cost model predicts to finish first, among the choices that fit in memory. A factor's
// cost is known only once the matrix has been ordered, so the planner also owns that ordering, and makes it
// on demand.
#pragma once

#include <optional>

#include "plugins/eigen/planning/costs.hpp"
#include "plugins/eigen/problem/problem.hpp"
#include "plugins/lib/linalg/factor/elimination.hpp"

namespace trivet::eigen {

// From weak to strong. The damped factor is in float64, of a matrix whose diagonal is raised a little.
enum class PreconditionerKind { kNone, kJacobi, kSsor, kAmg, kSingleFactor, kDoubleFactor, kDampedFactor };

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

  // Throws Failure if the preconditioner that the user has named does not fit in memory.
  Plan first_plan();

  // After the method in the settings has changed. Throws Failure if it does not fit beside that
  // preconditioner.
  void change_method(PreconditionerKind current);

  // Whether a solve with this factor, in place of the `current` preconditioner, is predicted to take no more
  // than `seconds`, and fits in memory beside `other_bytes`.
  bool factor_pays(PreconditionerKind current, PreconditionerKind factor, double seconds,
                   double other_bytes = 0);

  // The memory that a solve with multigrid leaves for its levels.
  [[nodiscard]] Index room_for_levels() const;

  // That of a factor needs `symbolic` first.
  [[nodiscard]] Forecast forecast(PreconditionerKind kind) const;

  // Orders the matrix at the first call.
  const SymbolicFactor& symbolic();

 private:
  Plan cheapest_plan();
  [[nodiscard]] Plan factor_plan() const;
  [[nodiscard]] Forecast forecast(Plan plan) const;
  [[nodiscard]] bool fits(double bytes) const;
  [[nodiscard]] bool keeps_order() const;

  const Context& context_;
  const Problem& problem_;
  Csr matrix_;
  CostModel costs_;
  std::optional<Index> widest_level_;
  std::optional<SymbolicFactor> symbolic_;
};

}  // namespace trivet::eigen
