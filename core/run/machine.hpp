// What this process may use of the machine, within the limits of its container.
#pragma once

#include <filesystem>

#include "trivet/error.hpp"

namespace trivet::core {

// `root` holds proc/ and sys/.
int usable_cores(const std::filesystem::path& root = "/");
// How much more it can allocate and fill.
Index available_memory(const std::filesystem::path& root = "/");
// The same, as it was at most a hundredth of a second ago. Asking anew takes longer than a small step.
Index recently_available_memory();
// The most that it has held.
Index peak_memory();

}  // namespace trivet::core
