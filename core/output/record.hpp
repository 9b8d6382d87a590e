// Results as JSON, for programs. It holds no arrays of data, and only ASCII.
#pragma once

#include "core/run/compare.hpp"

namespace trivet::core {

// Whether the step took this input as points, or as a table of them.
bool has_points(const Binding& input, const StepResult& step);
// False for the `metric` of a step that was given distances or a graph, and so measured nothing.
bool applies(const std::string& parameter, const StepResult& step);

std::string to_json(const RunResult& result);
std::string to_json(const StepResult& step);
std::string to_json(const Comparison& comparison);

}  // namespace trivet::core
