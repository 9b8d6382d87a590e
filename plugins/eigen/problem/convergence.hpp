// Decides when a pair has converged: by the tolerance, or because rounding allows no better.
#pragma once

#include <functional>

#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// Reads a vector on the host, in extended precision; this rank's cells of it lie `stride` apart.
// `at_rounding` tells whether the residual is as small as rounding may leave it. Throws BadInput if the
// vector shows A to be indefinite. It starts no parallel loop for kRowGrain rows or fewer.
RitzValue inspect(const Device& device, const Problem& problem, const RowDistribution& rows,
                  const double* own, Index stride);
RitzValue inspect(const Device& device, const Problem& problem, const Eigenpairs& pairs, Index column);

// For vectors from a process that has ended: replaces each reading that misses the tolerance by an inspected
// one, and tells whether all have converged.
bool certify(const Device& device, const Problem& problem, double tolerance, Eigenpairs& pairs);

// Cheap bounds for any x with x'Bx = 1, which spare most inspections.
struct InspectionBounds {
  explicit InspectionBounds(const Problem& problem);

  double rounding_above = 0;  // no larger residual is at the rounding level
  double negative_below = 0;  // no larger value shows A to be indefinite
};

// Follows one pair from step to step.
class ConvergenceTest {
 public:
  using Inspector = std::function<RitzValue()>;

  ConvergenceTest(const InspectionBounds& bounds, double tolerance)
      : bounds_(bounds), tolerance_(tolerance) {}

  // To be called once a step. Gives the final reading if the pair has converged.
  std::optional<RitzValue> judge(const RitzValue& ritz, const Inspector& inspector);
  // A pair at the rounding level is not inspected at every step. This judges its vector as it is now.
  std::optional<RitzValue> confirm(const RitzValue& ritz, const Inspector& inspector);
  // A new preconditioner may get further than the old one did.
  void forget_history();
  // The vector comes from a search that has already brought out any smaller value.
  void trust_start() { searched_ = true; }

 private:
  [[nodiscard]] bool stopped_falling(double residual) const;

  InspectionBounds bounds_;
  double tolerance_;
  bool searched_ = false;
  std::vector<double> lows_;  // the least residual so far, at each step
  Index next_inspection_ = 0;
  double least_inspected_ = 0;
  double one_rounding_ = 0;
  std::optional<RitzValue> settled_;  // the inspection that found it at the rounding level
  Index settled_at_ = 0;
};

// Throws the Failure that tells how far a run got. `worst` is pair `number`, counted from 0.
[[noreturn]] void fail_unconverged(const Context& context, const Problem& problem, const Eigenpairs& so_far,
                                   int number, const RitzValue& worst);

}  // namespace trivet::eigen
