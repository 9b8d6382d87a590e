// Runs a checked pipeline. This is what a front end calls:
//
//   Host host;
//   const RunResult result = run(make_plan(read_pipeline("job.toml"), host.catalog()), host, {});
#pragma once

#include "core/run/host.hpp"
#include "core/run/options.hpp"
#include "core/run/result.hpp"

namespace trivet::core {

// Throws an Error whose message is fit for the user, and ends with the files written and left.
RunResult run(const Plan& plan, Host& host, const RunOptions& options);

// Does all that a run does before its first step, but opens no device.
void check(const Plan& plan, Host& host, const RunOptions& options);

// The threads, memory and way of stopping with which the run's files are read and written.
files::Control file_control(const Plan& plan, const RunOptions& options);

}  // namespace trivet::core
