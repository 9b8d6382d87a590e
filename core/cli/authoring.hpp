// The commands for those who write plugins.
#pragma once

#include "core/cli/flags.hpp"
#include "core/run/host.hpp"

namespace trivet::cli {

const std::vector<Flag>& verify_flags();

// Each prints its result and gives the exit status.
int start_project(const CommandLine& line, core::Host& host);
int verify_plugin(const CommandLine& line, core::Host& host);

}  // namespace trivet::cli
