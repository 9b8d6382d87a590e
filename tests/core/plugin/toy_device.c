/* A pretended accelerator in plain C: slow to start, and with little memory. */
#include <stdlib.h>

#include "trivet/abi.h"

enum { kMemoryBytes = 1000000, kAlignment = 64 };

static void parallel_for(void* self, int64_t count, trivet_body body, void* context) {
  (void)self;
  for (int64_t index = 0; index < count; ++index) body(context, index, 0);
}

static void* allocate(void* self, int64_t bytes) {
  (void)self;
  return aligned_alloc(kAlignment, (bytes / kAlignment + 1) * kAlignment);
}

static void deallocate(void* self, void* memory) {
  (void)self;
  free(memory);
}

static trivet_status count_devices(int32_t* devices, char* message, size_t capacity) {
  (void)message, (void)capacity;
  *devices = 1;
  return TRIVET_OK;
}

static trivet_status open_device(int32_t ordinal, int32_t threads, const trivet_device** device,
                                 char* message, size_t capacity) {
  static const trivet_device toy = {sizeof toy, NULL, "Toy card",   1,        parallel_for,
                                    0,          NULL, kMemoryBytes, allocate, deallocate};
  (void)ordinal, (void)threads, (void)message, (void)capacity;
  *device = &toy;
  return TRIVET_OK;
}

static void close_device(const trivet_device* device) { (void)device; }

static const trivet_backend* backend(void) {
  static const trivet_backend self = {sizeof self, "toy", 0, 0.5, count_devices, open_device, close_device};
  return &self;
}

const trivet_plugin trivet_plugin_entry = {sizeof(trivet_plugin), TRIVET_ABI_VERSION, NULL, backend, NULL};
