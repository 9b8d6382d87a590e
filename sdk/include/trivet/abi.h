/* The boundary between the Trivet host and its plugins.
 *
 * - A plugin exports one symbol, `trivet_plugin_entry`, and is never unloaded.
 * - Every struct begins with its own size in bytes and only grows at its end. So lists of structs are lists
 *   of pointers, ended by NULL.
 * - Either side may be the older. Neither reads nor writes a field that lies past the other's `size`; it
 *   counts as zero. Ask TRIVET_HAS before using a field that stands below "Not in Trivet 0.1.0".
 * - No exception or allocation crosses. Text is UTF-8, ended by a zero byte.
 * - Where a field names inputs as "queries|points", the first one that the call was given is meant.
 */
#ifndef TRIVET_ABI_H
#define TRIVET_ABI_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TRIVET_ABI_VERSION 1

/* Whether the struct that the other side made is long enough to have this field. */
#define TRIVET_HAS(pointer, field) \
  ((pointer)->size >= offsetof(__typeof__(*(pointer)), field) + sizeof(__typeof__((pointer)->field)))

typedef int32_t trivet_status;
enum {
  TRIVET_OK = 0,
  TRIVET_FAILED = 1,      /* no convergence, no memory, a device fault */
  TRIVET_BAD_INPUT = 2,   /* the user can mend it */
  TRIVET_STOPPED = 3,     /* `progress` answered "stop" */
  TRIVET_DEVICE_UNFIT = 4 /* this device cannot do the work, and another may. To an older host, it failed */
};

/* ---- Values ---- */

typedef int32_t trivet_dtype;
enum { TRIVET_FLOAT32 = 1, TRIVET_FLOAT64 = 2, TRIVET_INT64 = 3 };

typedef int32_t trivet_kind;
enum {
  TRIVET_VECTOR = 1,    /* an array of `rows` numbers; `columns` is 1 */
  TRIVET_MATRIX = 2,    /* an array of `rows` x `columns` numbers */
  TRIVET_TABLE = 3,     /* named number or text columns, with gaps */
  TRIVET_SQUARE = 4,    /* distances, as a `rows` x `rows` array */
  TRIVET_CONDENSED = 5, /* distances (0,1), (0,2) ... (1,2) ... between `rows` rows, `row_stride` apart */
  TRIVET_SPARSE = 6     /* a CSR matrix with both triangles; columns ascend within a row and do not repeat */
};

/* A set of kinds is a sum of these. */
#define TRIVET_KIND_BIT(kind) (UINT32_C(1) << (kind))

/* What an output means. Row alignment, plots and comparisons follow from this, never from a name.
 * A host shows and saves an output whose role it does not know as one with none. */
typedef int32_t trivet_role;
enum {
  TRIVET_ROLE_NONE = 0,
  TRIVET_ROLE_CLUSTERS = 1,    /* an int64 vector, counted from 0 by first appearance; -1 for none */
  TRIVET_ROLE_CLASSES = 2,     /* a table of one column */
  TRIVET_ROLE_ROW_NUMBERS = 3, /* its int64 cells are rows of `refers_to`, or -1 */
  TRIVET_ROLE_CENTERS = 4,     /* an int64 vector, one row of `refers_to` a cluster; users get those rows */
  TRIVET_ROLE_TREE = 5,        /* SciPy's four columns; the leaves are the rows of `refers_to` */
  TRIVET_ROLE_CURVE = 6,       /* a table: the first column is the abscissa of the others */
  TRIVET_ROLE_CONFUSION = 7,   /* a table: the true classes, then counts for each predicted one */
  TRIVET_ROLE_SPECTRUM = 8,    /* a vector of ascending values */
  TRIVET_ROLE_SPARSE = 9,      /* a sparse matrix */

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

/* A contiguous column of a table. A gap is NaN in a real column and code -1 in a text column. */
typedef struct trivet_column {
  size_t size;
  const char* name;
  trivet_dtype dtype; /* TRIVET_INT64 for text */
  void* data;
  const char* const* dictionary; /* NULL for numbers; else the sorted texts that the codes index */
  int64_t dictionary_size;
} trivet_column;

typedef struct trivet_value {
  size_t size;
  trivet_kind kind;
  trivet_dtype dtype; /* of `data`; TRIVET_FLOAT64 in a sparse matrix */
  int64_t rows;
  int64_t columns;
  void* data;                      /* NULL in a table */
  int64_t row_stride;              /* in elements */
  int64_t column_stride;           /* in elements */
  const char* const* column_names; /* of an array: NULL, or one for each column */
  trivet_column* const* table;     /* of a table: `columns` columns */
  int64_t entries;                 /* of a sparse matrix, as are the next two */
  int64_t* row_offsets;
  int32_t* column_indices;
  trivet_role role; /* of an input: that of the output which it came from, if any */
} trivet_value;

typedef int32_t trivet_type;
enum { TRIVET_INTEGER = 1, TRIVET_REAL = 2, TRIVET_BOOLEAN = 3, TRIVET_TEXT = 4 };

/* A parameter's value or a figure. */
typedef struct trivet_scalar {
  size_t size;
  trivet_type type;
  int64_t integer; /* also a boolean, as 0 or 1 */
  double real;
  const char* text;
} trivet_scalar;

/* ---- Declarations: static, and the same in every backend's plugin of one algorithm ---- */

/* What the host makes of the user's data for an input. */
typedef int32_t trivet_form;
enum {
  TRIVET_FORM_POINTS = 1,    /* a finite matrix of the number columns, less ids and columns named elsewhere */
  TRIVET_FORM_NUMBERS = 2,   /* a finite matrix of every number column */
  TRIVET_FORM_COLUMN = 3,    /* a finite vector */
  TRIVET_FORM_LABELS = 4,    /* a table of one number or text column; its gaps are passed on */
  TRIVET_FORM_TABLE = 5,     /* a table: the columns of TRIVET_FORM_POINTS, and the text columns */
  TRIVET_FORM_DISTANCES = 6, /* square or condensed distances */
  TRIVET_FORM_SPARSE = 7,    /* a sparse matrix */
  TRIVET_FORM_TREE = 8       /* a float64 matrix of SciPy's four columns; its "rows" are the leaves */
};

enum {
  TRIVET_OPTIONAL = 1,  /* an input, or a parameter with no default, that may be left out */
  TRIVET_LIST = 2,      /* a parameter that takes one value or several */
  TRIVET_VARIES = 4,    /* an input or parameter that may differ between runs on one prepared state */
  TRIVET_OR_BESIDE = 8, /* an input with `instead_of` that may also be given together with the other */
  TRIVET_OR_EDGES = 16  /* a sparse input that is a graph, so users may also give a list of its edges */
};

typedef struct trivet_input {
  size_t size;
  const char* name;
  const char* help;
  trivet_form form;
  uint32_t flags;
  const char* instead_of; /* NULL, or an earlier input: exactly one of the two is given */
  const char* rows_of;    /* NULL, or the inputs that the host aligns it with, row for row */
  const char* columns_of; /* NULL, or the input whose columns the host matches it to */
  const char* table_when; /* NULL, or "parameter=choice", under which the form is TRIVET_FORM_TABLE */
  /* Not in Trivet 0.1.0: */
  /* The set of kinds that it accepts; the host refuses any other. 0 means those that its form names above,
   * to which no later kind is ever added. */
  uint32_t kinds;
} trivet_input;

typedef struct trivet_parameter {
  size_t size;
  const char* name;
  const char* help;
  trivet_type type;
  uint32_t flags;
  double least; /* the range of a number, ends included; an infinity for no end */
  double most;
  const char* const* choices;    /* NULL, or the texts allowed, ended by NULL */
  const trivet_scalar* fallback; /* the default, or NULL */
} trivet_parameter;

typedef struct trivet_output {
  size_t size;
  const char* name;
  const char* help;
  trivet_role role;
  const char* rows_of; /* NULL, or the inputs whose rows it follows */
  /* NULL, or the inputs whose rows its numbers mean. In a table of row numbers, a comma parts those of each
   * int64 column. */
  const char* refers_to;
  /* 0: backends agree bit for bit. Else to this share of the largest magnitude; infinity: need not agree. */
  double tolerance;
} trivet_output;

typedef struct trivet_figure {
  size_t size;
  const char* name;
  const char* help;
  double tolerance; /* as in trivet_output */
} trivet_figure;

typedef struct trivet_declaration {
  size_t size;
  const char* name;
  const char* help;
  const trivet_input* const* inputs;
  const trivet_parameter* const* parameters;
  const trivet_output* const* outputs;
  const trivet_figure* const* figures;
  /* Not 0: every rank calls `run` with the whole inputs and makes the whole outputs.
   * 0: rank 0 runs it alone, and the host broadcasts. */
  int32_t distributed;
} trivet_declaration;

/* ---- Devices ---- */

typedef void (*trivet_body)(void* context, int64_t index, int32_t worker);

/* An open device. Several calls may use it at once. */
typedef struct trivet_device {
  size_t size;
  void* self;
  const char* description;
  int32_t workers;
  /* Calls `body` on the host once for each index in [0, count), and returns when all have ended. Bodies that
   * run at the same time in one loop have different workers, in [0, workers). A body starts no loop. */
  void (*parallel_for)(void* self, int64_t count, trivet_body body, void* context);
  int32_t ordinal;      /* of an accelerator; -1 on the host */
  void* stream;         /* of an accelerator: its work and allocations are ordered on this */
  int64_t memory_bytes; /* of an accelerator: free when it was opened */
  void* (*allocate)(void* self, int64_t bytes); /* in the device's memory, 64-byte aligned; NULL if full */
  void (*deallocate)(void* self, void* memory);
  /* Not in Trivet 0.1.0: */
  /* Gives back to the system what the allocator keeps for reuse, and returns an accelerator's free bytes as
   * they are now. The host calls it before and after an algorithm. It may be NULL. */
  int64_t (*trim)(void* self);
} trivet_device;

/* These functions return TRIVET_OK, or write the cause into `message`, which holds `capacity` bytes. */
typedef struct trivet_backend {
  size_t size;
  const char* name;
  int32_t host_memory;  /* not 0: it also runs ALGORITHM.serial.so, where it has no pair of its own */
  double start_seconds; /* what a first `open` is expected to cost */
  /* Counts the devices usable here. Having none is a failure. */
  trivet_status (*count)(int32_t* devices, char* message, size_t capacity);
  /* The device lives until `close`. */
  trivet_status (*open)(int32_t ordinal, int32_t threads, const trivet_device** device, char* message,
                        size_t capacity);
  void (*close)(const trivet_device* device);
} trivet_backend;

/* ---- The communicator ---- */

/* Every rank makes the same calls in the same order, from the thread that the host called. Sizes are in
 * bytes, one for each rank, and parts lie in rank order. A call fails once any rank has failed. */
typedef struct trivet_communicator {
  size_t size;
  void* self;
  int32_t rank;
  int32_t ranks;
  int32_t local_rank; /* among the ranks of this machine */
  int32_t local_ranks;
  trivet_status (*broadcast)(void* self, void* data, int64_t bytes, int32_t root);
  /* `mine` lies outside `all`, or is this rank's part of it. */
  trivet_status (*all_gather)(void* self, const void* mine, void* all, const int64_t* sizes);
  trivet_status (*all_to_all)(void* self, const void* sent, const int64_t* sent_sizes, void* received,
                              const int64_t* received_sizes);
  void (*abort)(void* self, int32_t exit_status); /* ends every rank */
} trivet_communicator;

typedef struct trivet_transport {
  size_t size;
  const char* name;
  trivet_status (*open)(const trivet_communicator** communicator, char* message, size_t capacity);
  void (*close)(const trivet_communicator* communicator);
} trivet_transport;

/* ---- Algorithms ---- */

/* Why a call failed. The host turns the place into the user's file, line and column. */
typedef struct trivet_error {
  size_t size;
  const char* message;
  const char* subject; /* NULL, or the input or parameter at fault */
  int64_t row;         /* in that input as the plugin saw it, or -1 */
  int64_t column;      /* likewise */
} trivet_error;

/* One call of an algorithm. All that it hands out is borrowed until the call returns, and the host copies all
 * text that it is given. `progress` may be called from any thread, the rest from the one the host called. */
typedef struct trivet_call {
  size_t size;
  void* self;
  const trivet_device* device; /* NULL in `estimate` */
  const trivet_communicator* communicator;
  int32_t workers;      /* those of the device, also in `estimate` */
  int64_t memory_bytes; /* what the call may use, beyond its inputs and outputs */
  void* prepared;       /* NULL, or the state that `prepare` made */
  /* NULL if it was not given. Never write through it. */
  const trivet_value* (*input)(void* self, const char* name);
  /* Value `index` of a parameter, checked against its declaration; NULL past the last. */
  const trivet_scalar* (*parameter)(void* self, const char* name, int64_t index);
  /* Not 0 if anything reads this output. One that is not wanted may be left unmade. */
  int32_t (*wanted)(void* self, const char* name);
  /* Makes an output like `shape`, whose data pointers and strides are ignored. It is contiguous, row after
   * row, and the plugin fills every cell. NULL if the host refuses it. */
  const trivet_value* (*output)(void* self, const char* name, const trivet_value* shape);
  void (*figure)(void* self, const char* name, const trivet_scalar* value);
  /* The host adds the time between the two to the named phase, less that of the phases begun inside it. */
  void (*begin_phase)(void* self, const char* name);
  void (*end_phase)(void* self);
  void (*note)(void* self, const char* text); /* a sentence for the summary */
  /* Reports `done` of `total` (0 if unknown) in a stage, or nothing if `stage` is NULL. Not 0 means "stop".
   * Call it several times a second. */
  int32_t (*progress)(void* self, const char* stage, double done, double total);
  void (*error)(void* self, const trivet_error* error); /* comes before any status but OK and STOPPED */
  /* Not in Trivet 0.1.0: */
  /* A service for this call's backend, such as that of trivet/search.h, or NULL if none of that name is
   * installed. It is a struct that begins with its size, and lives as long as the process. */
  const void* (*extension)(void* self, const char* name);
  /* For `estimate`: foretells an output's shape as `output` would get it, with 0 for `entries` that it cannot
   * know; or, with NULL, that `run` will not make it. `trivet check` then reaches what follows the step. */
  void (*foretell)(void* self, const char* name, const trivet_value* shape);
  /* In `estimate`: NULL, or the accelerator, if it is open. The host asks again with it before it runs. */
  const trivet_device* open_device;
} trivet_call;

typedef struct trivet_estimate {
  size_t size;
  double seconds;       /* without the device's start; infinity keeps `auto` from choosing this pair */
  int64_t bytes;        /* the least host memory that will do, outputs included */
  int64_t device_bytes; /* the least accelerator memory */
} trivet_estimate;

/* Every function is re-entrant. */
typedef struct trivet_algorithm {
  size_t size;
  const trivet_declaration* declaration;
  trivet_status (*estimate)(const trivet_call* call, trivet_estimate* estimate); /* quick: from shapes */
  trivet_status (*run)(const trivet_call* call);
  /* Both or neither. The state, such as an index, serves runs on the same device that differ only in what is
   * marked TRIVET_VARIES. The host keeps the other inputs alive until `release`. */
  trivet_status (*prepare)(const trivet_call* call, void** state);
  void (*release)(void* state);
} trivet_algorithm;

/* The host checks `abi_version` before it calls anything. A plugin sets one of the functions, whose
 * result lives as long as the process. */
typedef struct trivet_plugin {
  size_t size;
  uint32_t abi_version;
  const trivet_algorithm* (*algorithm)(void); /* in ALGORITHM.BACKEND.so */
  const trivet_backend* (*backend)(void);     /* in device.BACKEND.so */
  const trivet_transport* (*transport)(void); /* in transport.NAME.so */
  /* Not in Trivet 0.1.0: */
  /* In extension.NAME.BACKEND.so. The serial one also serves each backend that has none of its own. */
  const void* (*extension)(void);
} trivet_plugin;

__attribute__((visibility("default"))) extern const trivet_plugin trivet_plugin_entry;

#ifdef __cplusplus
}
#endif

#endif
