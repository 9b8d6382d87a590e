// What a report shows of a run, as the JSON from which assets/page.js builds the page.
#pragma once

#include <string>

#include "core/pipeline/plan.hpp"
#include "core/run/result.hpp"

namespace trivet::report {

// Each step with its figures and its plots, which follow from its outputs' roles; assets/plots.js draws each
// `kind` of plot. It holds nothing that the page does not show, and its size does not grow with the data's.
std::string page_data(const core::Plan& plan, const core::RunResult& result);

}  // namespace trivet::report
