// Chooses which rank holds which rows of the solver's vectors: as a factor or SSOR holds them, or else in
// shares of equal work that few entries join.
#pragma once

#include "plugins/eigen/planning/plan.hpp"
#include "plugins/eigen/preconditioners/ssor/bordered.hpp"

namespace trivet::eigen {

struct Partition {
  std::shared_ptr<const RowDistribution> rows;
  std::optional<BorderedMatrix> bordered;  // for SSOR, whose blocks decide the rows
};

// It stays as the `first` preconditioner of a solve would have it.
Partition partition_rows(const Context& context, const Problem& problem, Planner& planner,
                         PreconditionerKind first);

// Shares of about equal work, in which the nodes of multigrid stay whole. Only a mesh has small cuts to look
// for.
RowDistribution even_distribution(const Call& call, const Communicator& ranks, const Csr& matrix,
                                  bool is_mesh = true);

}  // namespace trivet::eigen
