// The report: one page that works offline, with a run's steps and a plot for each output that suits one.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/pipeline/plan.hpp"
#include "core/run/result.hpp"

namespace trivet::report {

// Whole or not at all. The run must have made Extras::kReport.
void write(const core::Plan& plan, const core::RunResult& result, const std::filesystem::path& file);

// The page with its scripts, and a mark in place of the data.
std::string_view page_template();

}  // namespace trivet::report
