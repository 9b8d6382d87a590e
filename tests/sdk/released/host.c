/* host ALGORITHM.so DEVICE.so
 *
 * A host with the structs of Trivet 0.1.0. Each ends at an unreadable page, so a plugin that reads or writes
 * a later field crashes. It runs the algorithm on six points with its defaults, and prints its real outputs.
 */
#define _DEFAULT_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <trivet/abi.h>
#include <unistd.h>

_Static_assert(sizeof(trivet_call) == 136, "this is built against the abi.h beside it");

static void* fenced(const void* content, size_t bytes) {
  const size_t page = sysconf(_SC_PAGESIZE);
  char* pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + page, page, PROT_NONE);
  return memcpy(pages + page - bytes, content, bytes);
}
#define FENCED(type, ...) ((type*)fenced(&(type){.size = sizeof(type), __VA_ARGS__}, sizeof(type)))

enum { kMostOutputs = 4, kMostCells = 64 };
static const trivet_declaration* declaration;
static const trivet_value* points;
static const trivet_value* outputs[kMostOutputs];
static int made;

static const trivet_value* input(void* self, const char* name) {
  return strcmp(name, "points") == 0 ? points : NULL;
}

static const trivet_scalar* parameter(void* self, const char* name, int64_t index) {
  for (const trivet_parameter* const* declared = declaration->parameters; declared && *declared; ++declared) {
    if (index == 0 && strcmp((*declared)->name, name) == 0) return (*declared)->fallback;
  }
  return NULL;
}

static const trivet_value* output(void* self, const char* name, const trivet_value* shape) {
  static const double kCells[kMostCells];
  if (made == kMostOutputs || shape->rows * shape->columns > kMostCells) return NULL;
  return outputs[made++] = FENCED(trivet_value, shape->kind, shape->dtype, shape->rows, shape->columns,
                                  fenced(kCells, sizeof kCells), shape->columns, 1);
}

/* This host makes only dense outputs. */
static int32_t wanted(void* self, const char* name) { return strcmp(name, "graph") != 0; }
static void figure(void* self, const char* name, const trivet_scalar* value) {}
static void ignore_text(void* self, const char* text) {}
static void end_phase(void* self) {}
static int32_t progress(void* self, const char* stage, double done, double total) { return 0; }
static void error(void* self, const trivet_error* error) { printf("refused: %s\n", error->message); }

static const trivet_plugin* load(const char* file) {
  return dlsym(dlopen(file, RTLD_NOW), "trivet_plugin_entry");
}

int main(int count, char** arguments) {
  const trivet_algorithm* algorithm = load(arguments[1])->algorithm();
  declaration = algorithm->declaration;
  static const trivet_device* theirs; /* open until the process ends */
  load(arguments[2])->backend()->open(0, 1, &theirs, NULL, 0);
  trivet_device* device = fenced(theirs, sizeof *device);
  device->size = sizeof *device;

  double cells[] = {0, 1, 3, 7, 15, 31};
  points = FENCED(trivet_value, TRIVET_MATRIX, TRIVET_FLOAT64, 6, 1, cells, 1, 1);
  trivet_call* call = FENCED(
      trivet_call, NULL, NULL, FENCED(trivet_communicator, .ranks = 1, .local_ranks = 1), 1, 1 << 30, NULL,
      input, parameter, wanted, output, figure, ignore_text, end_phase, ignore_text, progress, error);
  if (algorithm->estimate(call, FENCED(trivet_estimate, .seconds = 0)) != TRIVET_OK) return 1;
  call->device = device;
  if (algorithm->run(call) != TRIVET_OK) return 1;
  for (int i = 0; i < made; ++i) {
    for (int64_t at = 0; outputs[i]->dtype == TRIVET_FLOAT64 && at < outputs[i]->rows * outputs[i]->columns;
         ++at)
      printf("%g ", ((const double*)outputs[i]->data)[at]);
  }
  return 0;
}
