/* An algorithm in plain C. A row's outlier score is its mean distance to its k nearest rows (Angiulli and
 * Pizzuti 2002). Trivet's exact search finds those, on whichever backend runs the call. */
#include <math.h>
#include <stdlib.h>
#include <trivet/search.h>

static const trivet_scalar five = {sizeof five, TRIVET_INTEGER, .integer = 5};
static const trivet_input points = {sizeof points, "points", "The rows", .form = TRIVET_FORM_POINTS};
static const trivet_parameter k = {
    sizeof k, "k", "Neighbours of each row", TRIVET_INTEGER, .least = 1, .most = INFINITY, .fallback = &five};
static const trivet_output scores = {sizeof scores, "scores", "Each row's mean distance to them",
                                     .rows_of = "points"};
static const trivet_declaration declaration = {sizeof declaration,
                                               "outliers",
                                               "Scores how far each row lies from the others",
                                               .inputs = (const trivet_input* const[]){&points, NULL},
                                               .parameters = (const trivet_parameter* const[]){&k, NULL},
                                               .outputs = (const trivet_output* const[]){&scores, NULL},
                                               .distributed = 1};

static trivet_status fail(const trivet_call* call, const char* message) {
  call->error(call->self, &(trivet_error){sizeof(trivet_error), message, .row = -1, .column = -1});
  return TRIVET_FAILED;
}

/* An older host's call ends before the field `extension`. */
static const trivet_search* search_of(const trivet_call* call) {
  return TRIVET_HAS(call, extension) ? call->extension(call->self, TRIVET_SEARCH) : NULL;
}

static trivet_search_request request_of(const trivet_call* call) {
  return (trivet_search_request){sizeof(trivet_search_request), .points = call->input(call->self, "points"),
                                 .k = call->parameter(call->self, "k", 0)->integer};
}

/* The host asks for this before it runs anything, so it is the place to refuse. */
static trivet_status estimate(const trivet_call* call, trivet_estimate* needs) {
  const trivet_search* search = search_of(call);
  if (search == NULL) return fail(call, "this plugin needs a Trivet with the extension \"search\".");
  const trivet_search_request request = request_of(call);
  const trivet_status status = search->estimate(call, &request, needs);
  if (status == TRIVET_OK) needs->bytes += request.points->rows * (16 * request.k + 8);
  return status;
}

static trivet_status score(const trivet_call* call, int64_t* neighbors, double* distances) {
  const trivet_search_request request = request_of(call);
  const trivet_status status = search_of(call)->nearest(call, &request, neighbors, distances);
  if (status != TRIVET_OK) return status;

  const trivet_value shape = {sizeof shape, TRIVET_VECTOR, TRIVET_FLOAT64, .rows = request.points->rows,
                              .columns = 1};
  const trivet_value* out = call->output(call->self, "scores", &shape);
  if (out == NULL) return TRIVET_FAILED;
  for (int64_t row = 0; row < shape.rows; ++row) {
    double sum = 0;
    for (int64_t i = 0; i < request.k; ++i) sum += distances[row * request.k + i];
    ((double*)out->data)[row] = sum / (double)request.k;
  }
  return TRIVET_OK;
}

static trivet_status run(const trivet_call* call) {
  const trivet_search_request request = request_of(call);
  int64_t* neighbors = calloc(request.points->rows, request.k * sizeof(int64_t));
  double* distances = calloc(request.points->rows, request.k * sizeof(double));
  const trivet_status status = neighbors != NULL && distances != NULL ? score(call, neighbors, distances)
                                                                      : fail(call, "out of memory");
  free(neighbors);
  free(distances);
  return status;
}

static const trivet_algorithm* algorithm(void) {
  static const trivet_algorithm self = {sizeof self, &declaration, .estimate = estimate, .run = run};
  return &self;
}

const trivet_plugin trivet_plugin_entry = {sizeof(trivet_plugin), TRIVET_ABI_VERSION, .algorithm = algorithm};
