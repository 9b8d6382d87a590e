/* An algorithm in plain C that uses every kind of value and every call of the ABI. It gives each input back
 * as the output of the same name, so that tests see what a plugin is handed, and it misbehaves on request. */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "trivet/abi.h"

#ifndef NAME
#define NAME "probe"
#endif
#ifndef VERSION
#define VERSION TRIVET_ABI_VERSION
#endif
#ifndef SWITCH
#define SWITCH "loud"
#endif

#define NEW(type, ...) (&(const type){sizeof(type), __VA_ARGS__})
#define INPUT(key, shape, ...) NEW(trivet_input, key, "An input", TRIVET_FORM_##shape, __VA_ARGS__)
#define OUTPUT(key, meaning, ...) NEW(trivet_output, key, "An output", TRIVET_ROLE_##meaning, __VA_ARGS__)
#define PARAMETER(key, kind, marks, low, high, texts, ...)                          \
  NEW(trivet_parameter, key, "A parameter", TRIVET_##kind, marks, low, high, texts, \
      NEW(trivet_scalar, TRIVET_##kind, __VA_ARGS__))
#define FIGURE(key) NEW(trivet_figure, key, "A figure", 0)
#define ROWS "points|distances|matrix|tree"

static const trivet_input* const inputs[] = {
    INPUT("points", POINTS, 0, .table_when = "act=table"),
    INPUT("distances", DISTANCES, 0, .instead_of = "points"),
    INPUT("matrix", SPARSE, 0, .instead_of = "points"),
    INPUT("tree", TREE, 0, .instead_of = "points"),
    INPUT("queries", POINTS, TRIVET_OPTIONAL | TRIVET_VARIES, .columns_of = "points"),
    INPUT("weights", COLUMN, TRIVET_OPTIONAL, .rows_of = ROWS),
    INPUT("labels", LABELS, TRIVET_OPTIONAL, .rows_of = ROWS),
    INPUT("numbers", NUMBERS, TRIVET_OPTIONAL, .rows_of = NULL),
    NULL};

static const char* const acts[] = {"echo", "table", "refuse", "fail", "stray", "wait", "hang", NULL};
static const trivet_parameter* const parameters[] = {
    PARAMETER("act", TEXT, 0, 0, 0, acts, .text = "echo"),
    PARAMETER("terms", INTEGER, TRIVET_LIST, 1, 100, NULL, .integer = 1),
    PARAMETER("drift_size", REAL, 0, 0, INFINITY, NULL, .real = 0),
    PARAMETER("seconds", REAL, 0, 0, INFINITY, NULL, .real = 0),
    PARAMETER("bytes", REAL, 0, 0, 1e18, NULL, .real = 0),
    PARAMETER(SWITCH, BOOLEAN, 0, 0, 0, NULL, .integer = 0),
    NULL};

static const trivet_output* const outputs[] = {
    OUTPUT("points", NONE, .rows_of = "points"),
    OUTPUT("distances", NONE, .rows_of = "distances"),
    OUTPUT("matrix", SPARSE, .rows_of = "matrix"),
    OUTPUT("tree", TREE, .refers_to = "tree"),
    OUTPUT("queries", NONE, .rows_of = "queries"),
    OUTPUT("weights", NONE, .rows_of = "weights"),
    OUTPUT("labels", CLASSES, .rows_of = "labels"),
    OUTPUT("numbers", NONE, .rows_of = "numbers"),
    OUTPUT("parity", CLUSTERS, .rows_of = ROWS),
    OUTPUT("next", ROW_NUMBERS, .rows_of = ROWS, .refers_to = ROWS),
    OUTPUT("centers", CENTERS, .refers_to = ROWS),
    OUTPUT("drift", SPECTRUM, .tolerance = 1e-6),
    NULL};

static const trivet_figure* const figures[] = {FIGURE("sum"),      FIGURE("act"),  FIGURE("drift_size"),
                                               FIGURE("prepared"), FIGURE(SWITCH), NULL};

static const trivet_scalar* parameter(const trivet_call* call, const char* name) {
  return call->parameter(call->self, name, 0);
}

static int acts_as(const trivet_call* call, const char* act) {
  return strcmp(parameter(call, "act")->text, act) == 0;
}

static void copy_cells(void* to, const void* from, trivet_dtype dtype, int64_t count, int64_t stride) {
  const int64_t width = dtype == TRIVET_FLOAT32 ? 4 : 8;
  for (int64_t i = 0; i < count; ++i)
    memcpy((char*)to + i * width, (const char*)from + i * stride * width, width);
}

static void echo(const trivet_call* call, const char* name) {
  const trivet_value* in = call->input(call->self, name);
  if (in == NULL || !call->wanted(call->self, name)) return;
  const trivet_value* out = call->output(call->self, name, in);
  if (in->kind == TRIVET_TABLE) {
    for (int64_t c = 0; c < in->columns; ++c)
      copy_cells(out->table[c]->data, in->table[c]->data, in->table[c]->dtype, in->rows, 1);
  } else if (in->kind == TRIVET_SPARSE) {
    copy_cells(out->data, in->data, in->dtype, in->entries, 1);
    memcpy(out->row_offsets, in->row_offsets, (in->rows + 1) * sizeof(int64_t));
    memcpy(out->column_indices, in->column_indices, in->entries * sizeof(int32_t));
  } else if (in->kind == TRIVET_CONDENSED) {
    copy_cells(out->data, in->data, in->dtype, in->rows * (in->rows - 1) / 2, in->row_stride);
  } else {
    const int64_t width = in->dtype == TRIVET_FLOAT32 ? 4 : 8;
    for (int64_t row = 0; row < in->rows; ++row) {
      copy_cells((char*)out->data + row * in->columns * width, (char*)in->data + row * in->row_stride * width,
                 in->dtype, in->columns, in->column_stride);
    }
  }
}

static void* make_vector(const trivet_call* call, const char* name, trivet_dtype dtype, int64_t rows) {
  return call->output(call->self, name, NEW(trivet_value, TRIVET_VECTOR, dtype, rows, 1))->data;
}

static void set_parity(void* labels, int64_t row, int32_t worker) {
  (void)worker;
  ((int64_t*)labels)[row] = row % 2;
}

/* Rows alternate between two clusters, whose centers are the first two; each row points to the next. */
static void make_roles(const trivet_call* call) {
  int64_t rows = 0;
  for (int i = 0; rows == 0 && i < 4; ++i) {
    const trivet_value* given = call->input(call->self, inputs[i]->name);
    if (given != NULL) rows = given->rows + (inputs[i]->form == TRIVET_FORM_TREE);
  }
  call->device->parallel_for(call->device->self, rows, set_parity,
                             make_vector(call, "parity", TRIVET_INT64, rows));
  int64_t* next = make_vector(call, "next", TRIVET_INT64, rows);
  for (int64_t row = 0; row < rows; ++row)
    next[row] = row + 1 < rows || acts_as(call, "stray") ? row + 1 : -1;
  int64_t* centers = make_vector(call, "centers", TRIVET_INT64, 2);
  centers[0] = 0;
  centers[1] = rows > 1;
  double* drift = make_vector(call, "drift", TRIVET_FLOAT64, 1);
  *drift = 1 + parameter(call, "drift_size")->real * (call->workers - 1);
}

/* Adds up the list `terms` in the device's memory, and passes the sum through each kind of exchange. */
static int64_t exchanged_sum(const trivet_call* call) {
  const trivet_communicator* ranks = call->communicator;
  const int64_t bytes = sizeof(int64_t);
  int64_t* sums = call->device->allocate(call->device->self, 3 * bytes);
  if (sums == NULL || ranks->ranks != 1) ranks->abort(ranks->self, 1);
  sums[0] = 0;
  const trivet_scalar* term = NULL;
  for (int64_t i = 0; (term = call->parameter(call->self, "terms", i)) != NULL; ++i) sums[0] += term->integer;
  ranks->broadcast(ranks->self, sums, bytes, 0);
  ranks->all_gather(ranks->self, sums, sums + 1, &bytes);
  ranks->all_to_all(ranks->self, sums + 1, &bytes, sums + 2, &bytes);
  const int64_t sum = sums[2];
  call->device->deallocate(call->device->self, sums);
  return sum;
}

/* For a minute at most, so that a failed test leaves no process behind. */
static trivet_status linger(const trivet_call* call) {
  enum { kNaps = 6000 };
  puts("lingering");
  fflush(stdout);
  for (int nap = 0; nap < kNaps; ++nap) {
    if (acts_as(call, "wait") && call->progress(call->self, "napping", nap, kNaps)) return TRIVET_STOPPED;
    nanosleep(&(struct timespec){0, 10000000}, NULL);
  }
  return TRIVET_FAILED;
}

static trivet_status run(const trivet_call* call) {
#ifdef ACCELERATED
  if (getenv("TOY_IS_UNFIT") != NULL) {
    call->error(call->self, NEW(trivet_error, "the toy has no such kernel", .row = -1));
    return TRIVET_DEVICE_UNFIT;
  }
#endif
  if (acts_as(call, "wait") || acts_as(call, "hang")) return linger(call);
  if (acts_as(call, "refuse") || acts_as(call, "fail")) {
    const int refuses = acts_as(call, "refuse");
    call->error(call->self, NEW(trivet_error, "as asked", refuses ? "points" : NULL, 1, 1));
    return refuses ? TRIVET_BAD_INPUT : TRIVET_FAILED;
  }
  call->begin_phase(call->self, "echoing");
  for (int i = 0; inputs[i] != NULL; ++i) echo(call, inputs[i]->name);
  call->end_phase(call->self);
  make_roles(call);
  call->figure(call->self, "sum", NEW(trivet_scalar, TRIVET_INTEGER, exchanged_sum(call)));
  call->figure(call->self, "act", parameter(call, "act"));
  call->figure(call->self, "drift_size", parameter(call, "drift_size"));
  call->figure(call->self, SWITCH, parameter(call, SWITCH));
  if (call->prepared != NULL)
    call->figure(call->self, "prepared", NEW(trivet_scalar, TRIVET_INTEGER, *(int64_t*)call->prepared));
  if (parameter(call, SWITCH)->integer) call->note(call->self, "A note from C.");
  return TRIVET_OK;
}

static trivet_status estimate(const trivet_call* call, trivet_estimate* guess) {
  guess->seconds = parameter(call, "seconds")->real / call->workers;
  guess->bytes = (int64_t)parameter(call, "bytes")->real;
#ifdef ACCELERATED
  guess->seconds *= call->open_device != NULL && getenv("TOY_IS_SLOW") != NULL ? 10 : 1e-3;
  guess->device_bytes = guess->bytes;
#endif
  return TRIVET_OK;
}

static trivet_status prepare(const trivet_call* call, void** state) {
  int64_t* rows = *state = malloc(sizeof(int64_t));
  *rows = call->input(call->self, "points")->rows;
  return TRIVET_OK;
}

static const trivet_declaration declaration = {
    sizeof declaration, NAME, "Gives back what it is given", inputs, parameters, outputs, figures, 0};

static const trivet_algorithm* algorithm(void) {
  static const trivet_algorithm self = {sizeof self, &declaration, estimate, run, prepare, free};
  return &self;
}

const trivet_plugin trivet_plugin_entry = {sizeof(trivet_plugin), VERSION, algorithm, NULL, NULL};
