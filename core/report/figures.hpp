#pragma once

#include <string>

#include "core/run/result.hpp"

namespace trivet::report {

// For each step, a list of what to draw, chosen by its outputs' roles. Its size is bounded, whatever the
// data's. assets/plots.js draws each `kind`.
std::string figures_as_json(const core::RunResult& result);

}  // namespace trivet::report
