// Results as text, for people. Names from files are made safe for a terminal.
#pragma once

#include "core/run/compare.hpp"

namespace trivet::core {

std::string summarise(const RunResult& result);
std::string summarise(const Comparison& comparison);

// A number of that output. One on which backends need not agree, such as a residual, gets two digits.
std::string spell_number_of(const Output& output, double number);

// "0.42 ms", "3.1 s" or "2 min 5 s".
std::string spell_seconds(double seconds);

// Lines whose cells stand in columns.
std::string tabulate(const std::vector<std::vector<std::string>>& rows, std::string_view indent = "");

}  // namespace trivet::core
