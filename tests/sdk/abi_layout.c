/* Pins ABI 1 on 64-bit Linux. Built plugins depend on each of these numbers, so a struct may only grow at its
 * end: add the new field and the new size, and change nothing else. */
#include "trivet/abi.h"
#include "trivet/search.h"

#define PIN(truth) _Static_assert(truth, #truth)
#define SIZE(type, bytes) PIN(sizeof(trivet_##type) == (bytes) && offsetof(trivet_##type, size) == 0)
#define FIELD(type, name, offset, bytes) \
  PIN(offsetof(trivet_##type, name) == (offset) && sizeof(((trivet_##type*)0)->name) == (bytes))

PIN(TRIVET_ABI_VERSION == 1);
PIN(TRIVET_OK == 0 && TRIVET_FAILED == 1 && TRIVET_BAD_INPUT == 2 && TRIVET_STOPPED == 3 &&
    TRIVET_DEVICE_UNFIT == 4);
PIN(TRIVET_FLOAT32 == 1 && TRIVET_FLOAT64 == 2 && TRIVET_INT64 == 3);
PIN(TRIVET_VECTOR == 1 && TRIVET_MATRIX == 2 && TRIVET_TABLE == 3 && TRIVET_SQUARE == 4 &&
    TRIVET_CONDENSED == 5 && TRIVET_SPARSE == 6);
PIN(TRIVET_ROLE_NONE == 0 && TRIVET_ROLE_CLUSTERS == 1 && TRIVET_ROLE_CLASSES == 2 &&
    TRIVET_ROLE_ROW_NUMBERS == 3 && TRIVET_ROLE_CENTERS == 4 && TRIVET_ROLE_TREE == 5 &&
    TRIVET_ROLE_CURVE == 6 && TRIVET_ROLE_CONFUSION == 7 && TRIVET_ROLE_SPECTRUM == 8 &&
    TRIVET_ROLE_SPARSE == 9);
PIN(TRIVET_ROLE_CLUSTERS_OR_NOISE == 10 && TRIVET_ROLE_GRAPH == 11 && TRIVET_ROLE_CONDENSED_TREE == 12 &&
    TRIVET_ROLE_MEMBERSHIPS == 13 && TRIVET_ROLE_PER_VALUE == 14);
PIN(TRIVET_INTEGER == 1 && TRIVET_REAL == 2 && TRIVET_BOOLEAN == 3 && TRIVET_TEXT == 4);
PIN(TRIVET_FORM_POINTS == 1 && TRIVET_FORM_NUMBERS == 2 && TRIVET_FORM_COLUMN == 3 &&
    TRIVET_FORM_LABELS == 4 && TRIVET_FORM_TABLE == 5 && TRIVET_FORM_DISTANCES == 6 &&
    TRIVET_FORM_SPARSE == 7 && TRIVET_FORM_TREE == 8);
PIN(TRIVET_OPTIONAL == 1 && TRIVET_LIST == 2 && TRIVET_VARIES == 4 && TRIVET_OR_BESIDE == 8 &&
    TRIVET_OR_EDGES == 16);

SIZE(column, 48);
FIELD(column, name, 8, 8);
FIELD(column, dtype, 16, 4);
FIELD(column, data, 24, 8);
FIELD(column, dictionary, 32, 8);
FIELD(column, dictionary_size, 40, 8);

SIZE(value, 104);
FIELD(value, kind, 8, 4);
FIELD(value, dtype, 12, 4);
FIELD(value, rows, 16, 8);
FIELD(value, columns, 24, 8);
FIELD(value, data, 32, 8);
FIELD(value, row_stride, 40, 8);
FIELD(value, column_stride, 48, 8);
FIELD(value, column_names, 56, 8);
FIELD(value, table, 64, 8);
FIELD(value, entries, 72, 8);
FIELD(value, row_offsets, 80, 8);
FIELD(value, column_indices, 88, 8);
FIELD(value, role, 96, 4);

SIZE(scalar, 40);
FIELD(scalar, type, 8, 4);
FIELD(scalar, integer, 16, 8);
FIELD(scalar, real, 24, 8);
FIELD(scalar, text, 32, 8);

SIZE(input, 72);
FIELD(input, name, 8, 8);
FIELD(input, help, 16, 8);
FIELD(input, form, 24, 4);
FIELD(input, flags, 28, 4);
FIELD(input, instead_of, 32, 8);
FIELD(input, rows_of, 40, 8);
FIELD(input, columns_of, 48, 8);
FIELD(input, table_when, 56, 8);
FIELD(input, kinds, 64, 4);

SIZE(parameter, 64);
FIELD(parameter, name, 8, 8);
FIELD(parameter, help, 16, 8);
FIELD(parameter, type, 24, 4);
FIELD(parameter, flags, 28, 4);
FIELD(parameter, least, 32, 8);
FIELD(parameter, most, 40, 8);
FIELD(parameter, choices, 48, 8);
FIELD(parameter, fallback, 56, 8);

SIZE(output, 56);
FIELD(output, name, 8, 8);
FIELD(output, help, 16, 8);
FIELD(output, role, 24, 4);
FIELD(output, rows_of, 32, 8);
FIELD(output, refers_to, 40, 8);
FIELD(output, tolerance, 48, 8);

SIZE(figure, 32);
FIELD(figure, name, 8, 8);
FIELD(figure, help, 16, 8);
FIELD(figure, tolerance, 24, 8);

SIZE(declaration, 64);
FIELD(declaration, name, 8, 8);
FIELD(declaration, help, 16, 8);
FIELD(declaration, inputs, 24, 8);
FIELD(declaration, parameters, 32, 8);
FIELD(declaration, outputs, 40, 8);
FIELD(declaration, figures, 48, 8);
FIELD(declaration, distributed, 56, 4);

SIZE(device, 88);
FIELD(device, self, 8, 8);
FIELD(device, description, 16, 8);
FIELD(device, workers, 24, 4);
FIELD(device, parallel_for, 32, 8);
FIELD(device, ordinal, 40, 4);
FIELD(device, stream, 48, 8);
FIELD(device, memory_bytes, 56, 8);
FIELD(device, allocate, 64, 8);
FIELD(device, deallocate, 72, 8);
FIELD(device, trim, 80, 8);

SIZE(backend, 56);
FIELD(backend, name, 8, 8);
FIELD(backend, host_memory, 16, 4);
FIELD(backend, start_seconds, 24, 8);
FIELD(backend, count, 32, 8);
FIELD(backend, open, 40, 8);
FIELD(backend, close, 48, 8);

SIZE(communicator, 64);
FIELD(communicator, self, 8, 8);
FIELD(communicator, rank, 16, 4);
FIELD(communicator, ranks, 20, 4);
FIELD(communicator, local_rank, 24, 4);
FIELD(communicator, local_ranks, 28, 4);
FIELD(communicator, broadcast, 32, 8);
FIELD(communicator, all_gather, 40, 8);
FIELD(communicator, all_to_all, 48, 8);
FIELD(communicator, abort, 56, 8);

SIZE(transport, 32);
FIELD(transport, name, 8, 8);
FIELD(transport, open, 16, 8);
FIELD(transport, close, 24, 8);

SIZE(error, 40);
FIELD(error, message, 8, 8);
FIELD(error, subject, 16, 8);
FIELD(error, row, 24, 8);
FIELD(error, column, 32, 8);

SIZE(call, 160);
FIELD(call, self, 8, 8);
FIELD(call, device, 16, 8);
FIELD(call, communicator, 24, 8);
FIELD(call, workers, 32, 4);
FIELD(call, memory_bytes, 40, 8);
FIELD(call, prepared, 48, 8);
FIELD(call, input, 56, 8);
FIELD(call, parameter, 64, 8);
FIELD(call, wanted, 72, 8);
FIELD(call, output, 80, 8);
FIELD(call, figure, 88, 8);
FIELD(call, begin_phase, 96, 8);
FIELD(call, end_phase, 104, 8);
FIELD(call, note, 112, 8);
FIELD(call, progress, 120, 8);
FIELD(call, error, 128, 8);
FIELD(call, extension, 136, 8);
FIELD(call, foretell, 144, 8);
FIELD(call, open_device, 152, 8);

SIZE(estimate, 32);
FIELD(estimate, seconds, 8, 8);
FIELD(estimate, bytes, 16, 8);
FIELD(estimate, device_bytes, 24, 8);

SIZE(algorithm, 48);
FIELD(algorithm, declaration, 8, 8);
FIELD(algorithm, estimate, 16, 8);
FIELD(algorithm, run, 24, 8);
FIELD(algorithm, prepare, 32, 8);
FIELD(algorithm, release, 40, 8);

SIZE(plugin, 48);
FIELD(plugin, abi_version, 8, 4);
FIELD(plugin, algorithm, 16, 8);
FIELD(plugin, backend, 24, 8);
FIELD(plugin, transport, 32, 8);
FIELD(plugin, extension, 40, 8);

SIZE(search_request, 40);
FIELD(search_request, points, 8, 8);
FIELD(search_request, queries, 16, 8);
FIELD(search_request, metric, 24, 8);
FIELD(search_request, k, 32, 8);

SIZE(search, 24);
FIELD(search, estimate, 8, 8);
FIELD(search, nearest, 16, 8);
