// What the step `hdbscan` takes and gives.
#include "plugins/hdbscan/driver.hpp"
#include "trivet/abi.h"

namespace trivet::hdbscan {
namespace {

constexpr const char* kRows = "points|distances|tree";

std::vector<Input> inputs() {
  return {{.name = "points", .help = "The rows to cluster"},
          {.name = "distances",
           .help = "Distances between the rows, square or condensed",
           .form = TRIVET_FORM_DISTANCES,
           .instead_of = "points"},
          {.name = "tree",
           .help = "The tree of an earlier run, to choose clusters from with no search",
           .form = TRIVET_FORM_TREE,
           .flags = TRIVET_OR_BESIDE,
           .instead_of = "points",
           .rows_of = "points|distances"},
          {.name = "core_distances",
           .help = "Those of the run that made the tree; queries need them beside it",
           .form = TRIVET_FORM_COLUMN,
           .flags = TRIVET_OPTIONAL,
           .rows_of = kRows},
          {.name = "queries",
           .help = "New rows to place in the clusters, which they do not change",
           .flags = TRIVET_OPTIONAL | TRIVET_VARIES,
           .columns_of = "points"}};
}

std::vector<Parameter> parameters() {
  return {{.name = "min_cluster_size",
           .help = "The fewest rows in a cluster",
           .flags = TRIVET_VARIES,
           .least = 2,
           .fallback = Index{5}},
          {.name = "min_samples",
           .help = "Rows within a core distance, the row itself included; min_cluster_size if left out",
           .flags = TRIVET_OPTIONAL,
           .least = 1},
          kernels::metric_parameter(),
          {.name = "selection",
           .help = "Choose the most stable clusters, by excess of mass, or the smallest",
           .type = TRIVET_TEXT,
           .flags = TRIVET_VARIES,
           .choices = {"eom", "leaf"},
           .fallback = "eom"},
          {.name = "selection_distance",
           .help = "Keep together the clusters that split at less than this distance",
           .type = TRIVET_REAL,
           .flags = TRIVET_VARIES,
           .least = 0,
           .fallback = 0.0},
          {.name = "max_cluster_size",
           .help = "Under eom, pass over a cluster of more rows, in favour of its parts",
           .flags = TRIVET_OPTIONAL | TRIVET_VARIES,
           .least = 2},
          {.name = "allow_single_cluster",
           .help = "Let the densest part of all the rows be the only cluster",
           .type = TRIVET_BOOLEAN,
           .flags = TRIVET_VARIES,
           .fallback = false}};
}

std::vector<Output> outputs() {
  return {{.name = "labels",
           .help = "Each row's cluster, or -1 for noise",
           .role = TRIVET_ROLE_CLUSTERS_OR_NOISE,
           .rows_of = kRows},
          {.name = "probabilities",
           .help = "How firmly each row belongs to its cluster, from 0 for noise to 1",
           .rows_of = kRows},
          {.name = "outlier_scores",
           .help = "GLOSH: how much sparser each row lies than the densest rows near it, from 0 to 1",
           .rows_of = kRows},
          {.name = "core_distances",
           .help = "Each row's distance to its min_samples-th nearest; a saved tree does not hold them",
           .rows_of = kRows},
          {.name = "tree",
           .help = "SciPy's linkage matrix under mutual reachability",
           .role = TRIVET_ROLE_TREE,
           .refers_to = kRows},
          {.name = "condensed",
           .help = "The condensed tree: where each row and each cluster leaves its parent",
           .role = TRIVET_ROLE_CONDENSED_TREE,
           .refers_to = kRows},
          {.name = "predicted",
           .help = "Each query's cluster, or -1 for noise; needs queries",
           .role = TRIVET_ROLE_CLUSTERS_OR_NOISE,
           .rows_of = "queries"},
          {.name = "predicted_probabilities", .help = "The queries' probabilities", .rows_of = "queries"},
          {.name = "predicted_outlier_scores", .help = "The queries' outlier scores", .rows_of = "queries"},
          {.name = "memberships",
           .help = "Each query's, or else each row's, share in each cluster; needs points or distances",
           .role = TRIVET_ROLE_MEMBERSHIPS,
           .rows_of = "queries|points|distances"}};
}

}  // namespace

Declaration declare() {
  return {
      .name = "hdbscan",
      .help = "Finds clusters of any shape and density, and leaves sparse rows as noise",
      .inputs = inputs(),
      .parameters = parameters(),
      .outputs = outputs(),
      .figures = {{.name = "clusters", .help = "How many clusters there are"},
                  {.name = "noise", .help = "How many rows are in none"},
                  {.name = "weight", .help = "The weight of the spanning tree under mutual reachability"}},
      .distributed = true};
}

}  // namespace trivet::hdbscan
