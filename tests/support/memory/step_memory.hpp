// Holds the memory that a step takes against the step's estimate and against `--memory`.
#pragma once

#include <string>

#include "tests/support/backends.hpp"
#include "tests/support/memory/peak_bytes.hpp"

namespace trivet::tests {

struct MemoryUse {
  Index need = 0;  // what the step says that it needs, on one thread
  Index peak = 0;  // what it takes there under that limit, outputs included
};

// Expects that a step which is given just its stated need stays within it, on one thread and on several; that
// it stays within a wider limit too; and that the host refuses it when given a byte less than its need.
MemoryUse expect_within_memory(const std::string& algorithm, const Request& request);

// Expects that it stays within one limit, which is at least its need. Returns the peak.
Index expect_within_limit(const std::string& algorithm, Request request, Index limit, int threads = kThreads);

}  // namespace trivet::tests

#define TRIVET_SKIP_UNLESS_MEMORY_IS_MEASURED() \
  if (!trivet::tests::can_measure_memory()) GTEST_SKIP() << "a sanitizer has replaced malloc"
