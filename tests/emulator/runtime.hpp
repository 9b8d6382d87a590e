// The emulated GPU's one queue of work, behind the functions of cuda_runtime_api.h.
#pragma once

#include "tests/emulator/threads.hpp"

namespace trivet::emulator {

// Runs the kernel, or leaves an error for cudaGetLastError().
void launch(std::int64_t blocks, int threads, Kernel kernel);

template <class Thread>
void launch(std::int64_t blocks, int threads, const Thread& thread) {
  launch(blocks, threads, Kernel{[](const void* self) { (*static_cast<const Thread*>(self))(); }, &thread});
}

}  // namespace trivet::emulator
