// Builds the levels of smoothed aggregation on the host. From a level's matrix A and its tentative
// restriction T:
//
//   R = T (I - weight A),   P = R',   the next matrix = R A P
#pragma once

#include <memory>
#include <vector>

#include "plugins/eigen/preconditioners/amg/finest.hpp"
#include "trivet/call.hpp"

namespace trivet::eigen::amg {

// Above the first level stand the caller's own unknowns.
struct Level {
  std::shared_ptr<const BlockMatrix> restriction;   // from the level above
  std::shared_ptr<const BlockMatrix> prolongation;  // its transpose
  // With identity blocks on its diagonal. Null on a level that only changes the basis: the last two, after
  // which the matrix is the identity, and the one from which a distributed level is gathered on every rank.
  std::shared_ptr<const BlockMatrix> matrix;
  float top = 0;  // of the matrix's spectrum
  Aggregates aggregates;
};

class Hierarchy {
 public:
  // Builds the finest level. `coarsen` throws LevelsTooLarge rather than let all levels exceed `most_bytes`.
  static Hierarchy begin(const Call& call, const Csr& matrix, const RowDistribution& rows,
                         double most_bytes = kAnyBytes);

  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }
  // See finest_level.
  [[nodiscard]] const Candidates& constants() const { return constants_; }

  // Builds all levels below the finest, in place of any that there were. Nodes grow if there are more
  // candidates than they hold. The coarse levels stand for about A + shift I.
  void coarsen(Candidates candidates, float shift);

 private:
  Hierarchy(const Call& call, double most_bytes)
      : call_(call), device_(call.device()), most_bytes_(most_bytes) {}

  // Returns the level's candidates.
  Candidates add_level(Coarsening next);

  Call call_;
  Device device_;
  double most_bytes_;
  std::vector<Level> levels_;
  Candidates constants_;
};

}  // namespace trivet::eigen::amg
