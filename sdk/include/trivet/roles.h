/* The roles of outputs and the flags of inputs that came after Trivet 0.1.0. They continue those of abi.h.
 * An older host ignores such a flag, and shows and saves such an output as one with no role.
 */
#ifndef TRIVET_ROLES_H
#define TRIVET_ROLES_H

#include "trivet/abi.h"

enum {
  /* As TRIVET_ROLE_CLUSTERS, where -1 is a result: the row is noise. Users see it apart from a dropped row.
   * Passed on as labels, noise stays -1 in an input of this role. */
  TRIVET_ROLE_CLUSTERS_OR_NOISE = 10,

  /* A sparse matrix whose columns are the rows of `refers_to`. An entry of 0 counts. It is wanted only where
   * the user names it. */
  TRIVET_ROLE_GRAPH = 11,

  /* A condensed tree, as a table with a row for each child of a cluster. Its first columns are
   *   int64    the parent, a cluster
   *   int64    the child, a cluster or a row
   *   float64  the density, 1 / distance, at which the child leaves the parent
   *   int64    the rows in the child
   *   int64    the child's label, if it is a cluster that was chosen; else -1
   * With n rows in `refers_to`, these are the nodes below n. The root is node n, and the other clusters
   * follow without a hole, each after its parent. */
  TRIVET_ROLE_CONDENSED_TREE = 12,

  /* A matrix with a column for each cluster, perhaps none. It is wanted only where the user names it. */
  TRIVET_ROLE_MEMBERSHIPS = 13,

  /* A vector with a number for each value of the step's TRIVET_ROLE_SPECTRUM, beside which it is shown. With
   * `refers_to`, it is shown only if that input was given. */
  TRIVET_ROLE_PER_VALUE = 14
};

enum {
  TRIVET_OR_BESIDE = 8, /* an input with `instead_of` that may also be given together with the other */
  TRIVET_OR_EDGES = 16  /* a sparse input that is a graph, so users may also give a list of its edges */
};

#endif
