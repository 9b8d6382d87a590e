/* The C example of Trivet 0.1.0: the sum of each row. */
#include <trivet/abi.h>

_Static_assert(sizeof(trivet_call) == 136, "this is built against the abi.h beside it");

static const trivet_input points = {sizeof points, "points", "The rows", .form = TRIVET_FORM_POINTS};
static const trivet_output sums = {sizeof sums, "sums", "Each row's sum", .rows_of = "points"};
static const trivet_declaration declaration = {sizeof declaration, "sums", "Adds up each row",
                                               .inputs = (const trivet_input* const[]){&points, NULL},
                                               .outputs = (const trivet_output* const[]){&sums, NULL}};

static double cell(const trivet_value* array, int64_t row, int64_t column) {
  const int64_t at = row * array->row_stride + column * array->column_stride;
  if (array->dtype == TRIVET_FLOAT32) return ((const float*)array->data)[at];
  if (array->dtype == TRIVET_INT64) return (double)((const int64_t*)array->data)[at];
  return ((const double*)array->data)[at];
}

static trivet_status estimate(const trivet_call* call, trivet_estimate* needs) {
  const trivet_value* in = call->input(call->self, "points");
  needs->seconds = 1e-9 * (double)(in->rows * in->columns);
  needs->bytes = 8 * in->rows;
  return TRIVET_OK;
}

static trivet_status run(const trivet_call* call) {
  enum { kRowsBetweenReports = 4096 };
  const trivet_value* in = call->input(call->self, "points");
  const trivet_value shape = {sizeof shape, TRIVET_VECTOR, TRIVET_FLOAT64, .rows = in->rows, .columns = 1};
  const trivet_value* out = call->output(call->self, "sums", &shape);
  if (out == NULL) return TRIVET_FAILED;
  for (int64_t row = 0; row < in->rows; ++row) {
    if (row % kRowsBetweenReports == 0 && call->progress(call->self, "adding", (double)row, (double)in->rows))
      return TRIVET_STOPPED;
    double sum = 0;
    for (int64_t column = 0; column < in->columns; ++column) sum += cell(in, row, column);
    ((double*)out->data)[row] = sum;
  }
  return TRIVET_OK;
}

static const trivet_algorithm* algorithm(void) {
  static const trivet_algorithm self = {sizeof self, &declaration, .estimate = estimate, .run = run};
  return &self;
}

const trivet_plugin trivet_plugin_entry = {sizeof(trivet_plugin), TRIVET_ABI_VERSION, .algorithm = algorithm};
