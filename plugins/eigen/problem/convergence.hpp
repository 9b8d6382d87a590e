// Decides when a pair has converged: |Ax - value Bx| <= tolerance |value| |Bx|, or rounding allows no better.
//
// A solver's own residual is enough for the first. The second takes an inspection, which multiplies the
// vector again in extended precision and compares each row's residual with that row's rounding.
#pragma once

#include <exception>
#include <functional>

#include "plugins/eigen/problem/problem.hpp"

namespace trivet::eigen {

// The share by which an entry may be off, if it was made in float32 or written with six digits.
inline constexpr double kSourcePrecision = 1e-5;

// The roundings by which a Ritz value wanders from one Rayleigh-Ritz step to the next.
inline constexpr double kValueRoundings = 16;

// A vector has shown that a problem that was taken to be `definite` is not.
struct IndefiniteMatrix : std::exception {};

// Inspects a vector on the host; this rank's cells of it lie `stride` apart.
// `at_rounding` tells whether the residual is as small as rounding may leave it. Throws IndefiniteMatrix.
// It starts no parallel loop for kRowGrain rows or fewer.
RitzValue inspect(const Device& device, const Problem& problem, const RowDistribution& rows,
                  const double* own, Index stride);
RitzValue inspect(const Device& device, const Problem& problem, const Eigenpairs& pairs, Index column);

// For vectors from a process that has ended: replaces each value that misses the tolerance by an inspected
// one, and tells whether all have converged.
bool certify(const Device& device, const Problem& problem, Eigenpairs& pairs);

// Where more values than a block has vectors lie within the tolerance of each other, any mixture of their
// vectors passes, and a smaller value among them may be only 1 / sqrt(rows) of it. This tells whether a block
// whose Ritz values reach from `lowest` to `highest` may be such a mixture. `residual` is the highest's,
// relative.
bool may_be_mixture(const Problem& problem, double lowest, double highest, double residual);
// The share of the tolerance under which so small a part shows.
inline constexpr double kMixtureTolerance = 1e-3;

// Cheap bounds for any x with x'Bx = 1, which spare most inspections.
struct InspectionBounds {
  double rounding_above = 0;  // no larger residual is at the rounding level
  double negative_below = 0;  // no larger value shows A to be indefinite
};
InspectionBounds inspection_bounds(const Problem& problem);

// Follows one pair from step to step.
class ConvergenceTest {
 public:
  using Inspector = std::function<RitzValue()>;

  // `searched` tells that it is not for this test to see that any smaller value has been brought out.
  ConvergenceTest(const InspectionBounds& bounds, double tolerance, bool searched = false)
      : bounds_(bounds), tolerance_(tolerance), searched_(searched) {}

  // To be called once a step. Gives the final value if the pair has converged.
  std::optional<RitzValue> judge(const RitzValue& ritz, const Inspector& inspector);
  // A pair at the rounding level is not inspected at every step. This judges its vector as it is now.
  std::optional<RitzValue> confirm(const RitzValue& ritz, const Inspector& inspector);
  // A new preconditioner may get further than the old one did.
  void forget_history();
  [[nodiscard]] double tolerance() const { return tolerance_; }
  void set_tolerance(double tolerance) { tolerance_ = tolerance; }

 private:
  [[nodiscard]] bool stopped_falling(double residual) const;

  InspectionBounds bounds_;
  double tolerance_;
  bool searched_;
  std::vector<double> lows_;  // the least residual so far, at each step
  Index next_inspection_ = 0;
  double least_inspected_ = 0;
  double one_rounding_ = 0;
  std::optional<RitzValue> settled_;  // the inspection that found it at the rounding level
  Index settled_at_ = 0;
};

// The pair that kept a run from converging.
struct Unconverged {
  int number = 0;  // counted from 0
  RitzValue ritz;
  double tolerance = 0;  // that its test asked for
  Index steps = 0;
  std::string preconditioner;
};

// Throws the Failure that tells how far the run got, and which condition it did not meet.
[[noreturn]] void fail(const Settings& settings, const Problem& problem, const Unconverged& pair);

}  // namespace trivet::eigen
