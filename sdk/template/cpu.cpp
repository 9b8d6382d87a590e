// One source for the serial, OpenMP and TBB plugins: the device runs the loop.
#include "declaration.hpp"

namespace {

using trivet::Index;

// The host chooses a backend by the seconds, and refuses a run whose bytes do not fit.
trivet::Estimate estimate(const trivet::Call& call) {
  const trivet::Array points = call.array("points");
  const auto cells = static_cast<double>(points.rows() * points.columns());
  return {.seconds = 1e-9 * cells / call.workers(), .bytes = 8 * points.rows()};
}

void run(const trivet::Call& call) {
  constexpr Index kRowsAtOnce = 1024;
  const trivet::Array points = call.array("points");
  const double origin = call.real("origin");
  if (points.rows() == 0) throw trivet::BadInput("it has no rows.", {"points"});
  const std::span<double> lengths = call.make_vector<double>("lengths", points.rows());
  call.device().for_ranges(points.rows(), kRowsAtOnce, [&](trivet::Range rows, int /*worker*/) {
    call.check_stop();
    for (Index row = rows.begin; row < rows.end; ++row) {
      double sum = 0;
      for (Index column = 0; column < points.columns(); ++column) {
        const double offset = points(row, column) - origin;
        sum += offset * offset;
      }
      lengths[row] = std::sqrt(sum);
    }
  });
  call.figure("longest", *std::max_element(lengths.begin(), lengths.end()));
}

}  // namespace

TRIVET_ALGORITHM(.declare = declare, .estimate = estimate, .run = run)
