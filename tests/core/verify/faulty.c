/* A small algorithm, and a device. Each is sound until the variable FAULT names what it should do wrong. */
#define _POSIX_C_SOURCE 200809L
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "trivet/abi.h"

#define NEW(type, ...) (&(const type){sizeof(type), __VA_ARGS__})

static int has(const char* fault) {
  const char* asked = getenv("FAULT");
  return asked != NULL && strcmp(asked, fault) == 0;
}

/* ---- The algorithm: each row's first cell, times `factor` ---- */

static trivet_scalar one = {sizeof one, TRIVET_INTEGER, .integer = 1};
static trivet_parameter factor = {sizeof factor,  "factor",  "A number",
                                  TRIVET_INTEGER, .most = 9, .fallback = &one};
static const trivet_declaration declaration = {
    sizeof declaration,
    "faulty",
    "Goes wrong on request",
    (const trivet_input* const[]){NEW(trivet_input, "points", "Rows", .form = TRIVET_FORM_POINTS), NULL},
    (const trivet_parameter* const[]){&factor, NULL},
    .outputs =
        (const trivet_output* const[]){NEW(trivet_output, "first", "Cells", .rows_of = "points"), NULL}};

typedef struct {
  const trivet_value* in;
  double* out;
  int64_t factor;
  int64_t next;
} Work;

static void copy_cell(void* context, int64_t row, int32_t worker) {
  (void)worker;
  Work* work = context;
  const trivet_value* in = work->in;
  const int64_t at = row * (has("strides") ? in->columns : in->row_stride);
  const double cell = in->dtype == TRIVET_FLOAT32 && !has("dtype") ? ((float*)in->data)[at]
                      : in->dtype == TRIVET_INT64                  ? (double)((int64_t*)in->data)[at]
                                                                   : ((double*)in->data)[at];
  if (!has("unwritten") || row != 5)
    work->out[has("race") ? work->next++ : row] = cell * (double)work->factor;
}

static trivet_status run(const trivet_call* call) {
  static int runs = 0;
  Work work = {call->input(call->self, "points"),
               .factor = call->parameter(call->self, "factor", 0)->integer};
  const int64_t rows = work.in->rows;
  if (call->progress(call->self, NULL, 0, 0) && !has("deaf")) return TRIVET_STOPPED;
  if (has("bound") && work.factor == 9) abort();
  if (has("exit") && rows == 1) exit(0);
  if (has("mute") && rows == 2) return TRIVET_BAD_INPUT;
  if (has("write")) *(char*)work.in->data = 0;
  while (has("hang") && rows == 0) pause();
  for (const clock_t began = clock(); has("slow") && rows == 480 && clock() - began < 1.2 * CLOCKS_PER_SEC;)
    continue;
  if (has("picky")) {
    call->error(call->self, NEW(trivet_error, "only primes will do", .row = -1));
    return TRIVET_BAD_INPUT;
  }
  if (has("state")) work.factor += runs++;
  if (has("workers")) work.factor += call->workers;
  const int64_t made = rows + has("shape");
  work.out =
      call->output(call->self, "first", NEW(trivet_value, TRIVET_VECTOR, TRIVET_FLOAT64, made, .columns = 1))
          ->data;
  if (has("shape")) work.out[rows] = 0;
  call->device->parallel_for(call->device->self, rows, copy_cell, &work);
  return TRIVET_OK;
}

static trivet_status estimate(const trivet_call* call, trivet_estimate* needs) {
  (void)call;
  needs->seconds = has("estimate") ? -1 : 0;
  return TRIVET_OK;
}

static const trivet_algorithm* algorithm(void) {
  static const trivet_algorithm self = {sizeof self, &declaration, estimate, .run = run};
  if (has("load")) abort();
  if (has("default")) one.integer = 10;
#ifdef TWIN
  if (has("twin")) factor.most = 8;
#endif
  return &self;
}

/* ---- The device ---- */

static void parallel_for(void* self, int64_t count, trivet_body body, void* context) {
  (void)self;
  for (int64_t index = has("skip"); index < count; ++index) body(context, index, has("worker"));
}

static void* allocate(void* self, int64_t bytes) {
  (void)self;
  char* memory = bytes < 1000000 ? aligned_alloc(64, (bytes / 64 + 2) * 64) : NULL;
  return has("alignment") ? memory + 8 : memory;
}

static void deallocate(void* self, void* memory) {
  (void)self;
  free(memory);
}

static trivet_status count_devices(int32_t* devices, char* message, size_t capacity) {
  strncpy(message, "it is unplugged", capacity);
  *devices = 1;
  return has("absent") ? TRIVET_FAILED : TRIVET_OK;
}

static trivet_status open_device(int32_t ordinal, int32_t threads, const trivet_device** device,
                                 char* message, size_t capacity) {
  static const trivet_device self = {sizeof self, NULL, "One worker", 1,         parallel_for, -1,
                                     NULL,        0,    allocate,     deallocate};
  (void)ordinal, (void)threads, (void)message, (void)capacity;
  *device = &self;
  return TRIVET_OK;
}

static void close_device(const trivet_device* device) { (void)device; }

static const trivet_backend* backend(void) {
  static const trivet_backend self = {sizeof self, "faulty", 1, 0, count_devices, open_device, close_device};
  return &self;
}

const trivet_plugin trivet_plugin_entry = {sizeof(trivet_plugin), TRIVET_ABI_VERSION, algorithm, backend,
                                           NULL};

/* Exported only where the file is built without trivet_add_plugin. */
int stray_symbol;
