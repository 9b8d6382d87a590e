// What this process may use of the machine, within the limits of its container.
#pragma once

#include <filesystem>

#include "trivet/error.hpp"

namespace trivet::core {

// `root` holds proc/ and sys/.
int usable_cores(const std::filesystem::path& root = "/");
// How much more it can allocate and fill.
Index available_memory(const std::filesystem::path& root = "/");
// The same, read anew only after a second or once a hundredth of it has come or gone, and under the
// container's limit as first read. Reading takes longer than a small step.
Index recently_available_memory();
// The most that it has held.
Index peak_memory();

}  // namespace trivet::core
