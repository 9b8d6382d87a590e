// Results as JSON, for programs. It holds no arrays of data, and only ASCII.
#pragma once

#include "core/run/compare.hpp"

namespace trivet::core {

std::string to_json(const RunResult& result);
std::string to_json(const StepResult& step);
std::string to_json(const Comparison& comparison);

}  // namespace trivet::core
