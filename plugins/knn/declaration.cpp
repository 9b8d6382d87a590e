#include "plugins/knn/driver.hpp"

namespace trivet::knn {

Declaration declare() {
  return {
      .name = "knn",
      .help = "Labels rows by a vote of their k nearest labelled points",
      .inputs = {{.name = "points", .help = "The rows that vote"},
                 {.name = "labels",
                  .help =
                      "Each point's class, or its number under task = regress; a row with none does not vote",
                  .form = TRIVET_FORM_LABELS,
                  .rows_of = "points"},
                 {.name = "queries",
                  .help =
                      "The rows to label; without them, the points that have no label, or if all have one, "
                      "each point from the others",
                  .flags = TRIVET_OPTIONAL | TRIVET_VARIES,
                  .columns_of = "points"}},
      .parameters = {{.name = "k",
                      .help = "Neighbours that vote; of a list, the first that best predicts each labelled "
                              "point from the others",
                      .flags = TRIVET_LIST | TRIVET_VARIES,
                      .least = 1,
                      .fallback = Index{5}},
                     kernels::metric_parameter(),
                     {.name = "weighting",
                      .help = "Equal votes, or votes of 1 / distance",
                      .type = TRIVET_TEXT,
                      .flags = TRIVET_VARIES,
                      .choices = {"uniform", "distance"},
                      .fallback = "uniform"},
                     {.name = "task",
                      .help = "The class with most votes, or the mean of the neighbours' numbers",
                      .type = TRIVET_TEXT,
                      .choices = {"classify", "regress"},
                      .fallback = "classify"}},
      .outputs = {{.name = "labels",
                   .help = "Each row's class or number; a tie goes to the class that sorts first",
                   .role = TRIVET_ROLE_CLASSES,
                   .rows_of = "queries|points"},
                  {.name = "probabilities",
                   .help = "Each class's share of the votes, under task = classify",
                   .rows_of = "queries|points"},
                  {.name = "sweep",
                   .help = "For a list of k, the leave-one-out accuracy or error of each",
                   .role = TRIVET_ROLE_CURVE}},
      .figures = {{.name = "k", .help = "The value chosen from a list"}},
      .distributed = true};
}

}  // namespace trivet::knn
