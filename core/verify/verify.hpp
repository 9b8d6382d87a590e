// Checks built plugins. This process loads none of them.
#pragma once

#include "core/plugin/catalog.hpp"
#include "core/verify/child.hpp"

namespace trivet::verify {

// The files that `plugin` means: a path, or a name: ALGORITHM, ALGORITHM.BACKEND or device.BACKEND.
// Throws BadInput if there are none.
std::vector<std::filesystem::path> files_named(const std::string& plugin, const core::Catalog& catalog);

using Listener = std::function<void(const std::string& check, const Verdict& verdict)>;

// Devices and the serial plugin are sought beside the file, then in the catalog's folders. A call that takes
// longer than the timeout counts as a hang.
void verify(const std::filesystem::path& file, const core::Catalog& catalog, double timeout_seconds,
            const Listener& listener);

}  // namespace trivet::verify
