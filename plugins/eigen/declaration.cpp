// The inputs, parameters, outputs and figures of `eigen`, as `trivet describe` shows them.
#include "plugins/eigen/driver.hpp"
#include "trivet/abi.h"

namespace trivet::eigen {
namespace {

constexpr double kDefaultTolerance = 1e-6;

std::vector<Parameter> parameters() {
  return {
      {.name = "k", .help = "How many pairs to find; 1 if left out", .flags = TRIVET_OPTIONAL, .least = 1},
      {.name = "which",
       .help = "The end of the spectrum; negative values are smaller than zero",
       .type = TRIVET_TEXT,
       .choices = {"smallest", "largest"},
       .fallback = std::string("smallest")},
      {.name = "near",
       .help = "Find the k values nearest to this number",
       .type = TRIVET_REAL,
       .flags = TRIVET_OPTIONAL},
      {.name = "interval",
       .help = "Two numbers: find every value from the first to the second, in place of k of them",
       .type = TRIVET_REAL,
       .flags = TRIVET_OPTIONAL | TRIVET_LIST},
      {.name = "problem",
       .help = "buckling finds the k least positive values, for a positive definite A and any symmetric B",
       .type = TRIVET_TEXT,
       .choices = {"standard", "buckling"},
       .fallback = std::string("standard")},
      {.name = "check_count",
       .help = "Count the values by a factor's inertia, and search until none is missing",
       .type = TRIVET_BOOLEAN,
       .fallback = false},
      {.name = "method",
       .help = "lobpcg finds all pairs together; cg and descent find one after the other",
       .type = TRIVET_TEXT,
       .choices = {"lobpcg", "cg", "descent"},
       .fallback = std::string("lobpcg")},
      {.name = "preconditioner",
       .help = "auto takes the one predicted to finish first, and another if that one stalls",
       .type = TRIVET_TEXT,
       .choices = {"auto", "ssor", "jacobi", "amg", "cholesky", "chebyshev", "none"},
       .fallback = std::string("auto")},
      {.name = "tolerance",
       .help = "A pair has converged when |Ax - value Bx| is at most this times |value| |Bx|",
       .type = TRIVET_REAL,
       .least = 0,
       .most = 0.1,
       .fallback = kDefaultTolerance},
      {.name = "max_iterations",
       .help = "The run fails after so many steps on one component (with cg and descent, on one pair)",
       .least = 1,
       .fallback = Index{20000}},
      {.name = "omega",
       .help = "The relaxation factor of ssor, strictly between 0 and 2",
       .type = TRIVET_REAL,
       .least = 0,
       .most = 2,
       .fallback = 1.5},
      {.name = "parts",
       .help = "How many diagonal blocks ssor solves side by side; one a thread of each rank if left out",
       .flags = TRIVET_OPTIONAL,
       .least = 1},
      {.name = "restart",
       .help = "cg drops its direction after so many steps",
       .least = 1,
       .fallback = Index{100}}};
}

}  // namespace

Declaration declaration() {
  // Backends are compared by their values. The root of a zero mode can differ by all of itself.
  constexpr double kAnyShare = 1;
  return {
      .name = "eigen",
      .help = "Some eigenvalues of a sparse symmetric matrix, and their vectors: A x = value B x",
      .inputs = {{.name = "matrix", .help = "A: any real symmetric matrix", .form = TRIVET_FORM_SPARSE},
                 {.name = "mass",
                  .help = "B: symmetric and positive semidefinite, or its diagonal as a vector; the identity "
                          "if left out",
                  .form = TRIVET_FORM_SPARSE,
                  .flags = TRIVET_OPTIONAL,
                  .kinds = TRIVET_KIND_BIT(TRIVET_SPARSE) | TRIVET_KIND_BIT(TRIVET_VECTOR)},
                 {.name = "start",
                  .help = "Guesses at the vectors, one a column, such as those of a similar matrix",
                  .form = TRIVET_FORM_NUMBERS,
                  .flags = TRIVET_OPTIONAL,
                  .rows_of = "matrix"}},
      .parameters = parameters(),
      .outputs =
          {{.name = "values",
            .help = "The eigenvalues, ascending, each as often as it is repeated",
            .role = TRIVET_ROLE_SPECTRUM,
            .tolerance = kDefaultTolerance},
           {.name = "vectors",
            .help =
                "A column for each value: B-orthonormal (in buckling, A-), with the largest entry positive",
            .rows_of = "matrix",
            .tolerance = kInfinity},
           {.name = "frequencies",
            .help = "sqrt(value) / 2 pi for each value; NaN for a negative one that is no zero mode",
            .role = TRIVET_ROLE_PER_VALUE,
            .refers_to = "mass",
            .tolerance = kAnyShare},
           {.name = "errors",
            .help = "How far each value can lie from an eigenvalue",
            .role = TRIVET_ROLE_PER_VALUE,
            .tolerance = kInfinity},
           {.name = "residuals",
            .help = "|Ax - value Bx| for each pair",
            .role = TRIVET_ROLE_PER_VALUE,
            .tolerance = kInfinity},
           {.name = "history",
            .help = "The largest |Ax - value Bx| / |Bx| among the pairs sought, at each iteration",
            .role = TRIVET_ROLE_CURVE,
            .tolerance = kInfinity}},
      .figures = {{.name = "smallest", .help = "The smallest value found", .tolerance = kDefaultTolerance},
                  {.name = "counted",
                   .help = "How many values a factor's inertia finds where those returned lie, with interval "
                           "or check_count"},
                  {.name = "iterations", .help = "Steps taken, on all components", .tolerance = kInfinity},
                  {.name = "preconditioner",
                   .help = "The one that finished the largest component",
                   .tolerance = kInfinity},
                  {.name = "error_bound",
                   .help =
                       "The largest of the errors of the values that ended at the rounding level, if any did",
                   .tolerance = kInfinity}},
      .distributed = true};
}

}  // namespace trivet::eigen
