// The texts of `list`, `devices`, `describe` and the help.
#pragma once

#include "core/cli/flags.hpp"
#include "core/run/host.hpp"

namespace trivet::cli {

std::string list_algorithms(core::Host& host);
std::string list_devices(core::Host& host);
std::string describe(const Declaration& declaration);
std::string describe_flags(const std::string& title, const std::vector<Flag>& flags);

}  // namespace trivet::cli
