// What this process may use of the machine, within the limits of its container.
#pragma once

#include <filesystem>

#include "trivet/error.hpp"

namespace trivet::core {

// `root` holds proc/ and sys/.
int usable_cores(const std::filesystem::path& root = "/");
// What OMP_NUM_THREADS and OMP_THREAD_LIMIT ask for, or else an even share of the usable cores.
int default_threads(int sharers = 1);
// How much more it can allocate and fill, if `sharers` processes divide the machine's memory evenly. Each has
// its `ulimit` to itself.
Index available_memory(const std::filesystem::path& root = "/", int sharers = 1);
// The same, read anew only after a second or once a hundredth of it has come or gone, and under the
// container's limits as first read. Reading takes longer than a small step.
Index recently_available_memory(int sharers = 1);
// The most that it has held.
Index peak_memory();

}  // namespace trivet::core
