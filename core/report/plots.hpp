// The data of a step's plots, which follow from its outputs' roles. assets/plots.js draws each `kind`.
#pragma once

#include <span>
#include <string>

#include "core/base/json.hpp"
#include "core/report/disclosure.hpp"

namespace trivet::report {

// Those of the last of `steps`; one that cannot be drawn is null. Their size does not grow with the data's.
core::Json plots_of(std::span<const core::StepResult> steps, const Disclosure& disclosure);

// A name or a cell, cut to a length that a page can show.
std::string short_text(const std::string& text);

}  // namespace trivet::report
