/* An algorithm with an output of each kind whose cells are indices. FAULT names the one that it breaks. */
#include <stdlib.h>
#include <string.h>

#include "trivet/abi.h"

#define NEW(type, ...) (&(const type){sizeof(type), __VA_ARGS__})
#define OUTPUT(name, meaning, ...) NEW(trivet_output, name, "An output", TRIVET_ROLE_##meaning, __VA_ARGS__)

static int has(const char* fault) {
  const char* asked = getenv("FAULT");
  return asked != NULL && strcmp(asked, fault) == 0;
}

static const trivet_declaration declaration = {
    sizeof declaration, "breaker", "Breaks an output on request",
    (const trivet_input* const[]){NEW(trivet_input, "points", "Rows", .form = TRIVET_FORM_POINTS), NULL},
    .outputs = (const trivet_output* const[]){
        OUTPUT("graph", SPARSE, .refers_to = NULL), OUTPUT("tree", TREE, .refers_to = "points"),
        OUTPUT("classes", CLASSES, .refers_to = NULL), OUTPUT("rows", ROW_NUMBERS, .refers_to = "points"),
        OUTPUT("centers", CENTERS, .refers_to = "points"), OUTPUT("clusters", CLUSTERS, .refers_to = NULL),
        OUTPUT("near", GRAPH, .refers_to = "points"),
        OUTPUT("condensed", CONDENSED_TREE, .refers_to = "points"), NULL}};

static void make_graph(const trivet_call* call) {
  const trivet_value* graph =
      call->output(call->self, "graph", NEW(trivet_value, TRIVET_SPARSE, TRIVET_FLOAT64, 2, 2, .entries = 4));
  const int64_t offsets[] = {0, has("offsets") ? 5 : 2, has("entries") ? 3 : 4};
  int32_t columns[] = {has("negative") ? -1 : 0, 1, 0, has("column") ? 2 : has("repeated") ? 0 : 1};
  if (has("unsorted")) columns[0] = 1, columns[1] = 0;
  memcpy(graph->row_offsets, offsets, sizeof offsets);
  memcpy(graph->column_indices, columns, sizeof columns);
  memcpy(graph->data, (double[]){1, -1, -1, 1}, 4 * sizeof(double));
}

/* One cluster takes the leaves one by one. */
static void make_tree(const trivet_call* call, int64_t leaves) {
  const int64_t merges = leaves - 1 - has("leaves");
  double* cells =
      call->output(call->self, "tree", NEW(trivet_value, TRIVET_MATRIX, TRIVET_FLOAT64, merges, .columns = 4))
          ->data;
  for (int64_t m = 0; m < merges; ++m)
    memcpy(cells + 4 * m, (double[]){m == 0 ? 0 : leaves + m - 1, m + 1, m, m + 2}, 4 * sizeof(double));
  if (has("node")) cells[0] = 1000;
  if (has("twice")) cells[0] = 1;
}

static void make_empty_graph(const trivet_call* call, int64_t columns) {
  call->output(call->self, "near", NEW(trivet_value, TRIVET_SPARSE, TRIVET_FLOAT64, 0, .columns = columns))
      ->row_offsets[0] = 0;
}

/* The root has one child, a cluster. */
static void make_condensed_tree(const trivet_call* call, int64_t root) {
  trivet_column whole = {sizeof whole, "whole", .dtype = TRIVET_INT64};
  trivet_column real = {sizeof real, "real", .dtype = has("types") ? TRIVET_INT64 : TRIVET_FLOAT64};
  trivet_column* const* columns =
      call->output(call->self, "condensed",
                   NEW(trivet_value, TRIVET_TABLE, .rows = 1, .columns = 5,
                       .table = (trivet_column* const[]){&whole, &whole, &real, &whole, &whole}))
          ->table;
  const int64_t cells[] = {root - has("parent") + has("cycle"), root + 1, 0, root, 0};
  for (int c = 0; c < 5; ++c) memcpy(columns[c]->data, &cells[c], sizeof cells[c]);
}

static void make_number(const trivet_call* call, const char* name, int64_t number) {
  *(int64_t*)call->output(call->self, name, NEW(trivet_value, TRIVET_VECTOR, TRIVET_INT64, 1, .columns = 1))
       ->data = number;
}

static trivet_status run(const trivet_call* call) {
  const int64_t rows = call->input(call->self, "points")->rows;
  if (call->progress(call->self, NULL, 0, 0)) return TRIVET_STOPPED;
  if (rows < 3) return TRIVET_OK;
  if (has("huge") &&
      !call->output(call->self, "near",
                    NEW(trivet_value, TRIVET_SPARSE, TRIVET_FLOAT64, 0, rows, .entries = 1000000)))
    return TRIVET_FAILED;
  make_graph(call);
  make_empty_graph(call, rows + has("width"));
  make_condensed_tree(call, rows);
  make_tree(call, rows);
  trivet_column texts = {sizeof texts, "class", TRIVET_INT64, NULL, (const char* const[]){"a", "b"}, 2};
  const trivet_value* classes = call->output(
      call->self, "classes",
      NEW(trivet_value, TRIVET_TABLE, .rows = 1, .columns = 1, .table = (trivet_column* const[]){&texts}));
  *(int64_t*)classes->table[0]->data = has("code") ? 2 : 1;
  make_number(call, "rows", has("row") ? -2 : rows - 1);
  make_number(call, "centers", has("center") ? -1 : rows - 1);
  make_number(call, "clusters", has("cluster") ? -2 : 0);
  return TRIVET_OK;
}

static trivet_status estimate(const trivet_call* call, trivet_estimate* needs) {
  (void)needs;
  if (has("foretold")) call->foretell(call->self, "graph", NULL);
  return TRIVET_OK;
}

static const trivet_algorithm* algorithm(void) {
  static const trivet_algorithm self = {sizeof self, &declaration, estimate, .run = run};
  return &self;
}

const trivet_plugin trivet_plugin_entry = {sizeof(trivet_plugin), TRIVET_ABI_VERSION, .algorithm = algorithm};
