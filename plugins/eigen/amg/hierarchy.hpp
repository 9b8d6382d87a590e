// Builds the levels of smoothed aggregation on the host.
#pragma once

#include <memory>
#include <vector>

#include "plugins/eigen/amg/scaling.hpp"

namespace trivet::eigen::amg {

// Above the first level stand the caller's own unknowns.
struct Level {
  std::shared_ptr<const BlockMatrix> restriction;   // from the level above
  std::shared_ptr<const BlockMatrix> prolongation;  // its transpose
  // With identity blocks on its diagonal. Null on the last levels of a hierarchy, which only change the basis
  // until the matrix is the identity.
  std::shared_ptr<const BlockMatrix> matrix;
  float top = 0;  // of the matrix's spectrum
  Aggregates aggregates;
};

class Hierarchy {
 public:
  // Builds every level, on constant candidates.
  Hierarchy(const Device& device, const Csr& matrix, int node_size);

  [[nodiscard]] const std::vector<Level>& levels() const { return levels_; }
  // Those that the first level was built on.
  [[nodiscard]] const Candidates& constants() const { return constants_; }

  // Keeps the first level, and builds the others again on these candidates, with nodes that grow.
  void rebuild(Candidates candidates);

 private:
  // Returns the level's candidates.
  Candidates add_level(Coarsening next);
  void coarsen(Candidates candidates);

  Device device_;
  std::vector<Level> levels_;
  Candidates constants_;
};

}  // namespace trivet::eigen::amg
