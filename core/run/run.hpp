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

// Reads and checks the inputs of a plan's only step, chooses its backend, and lets the plugin build what it
// keeps between runs. Runs that get the result in RunOptions::prepared pay for none of that again. Inputs in
// memory must not change meanwhile.
std::shared_ptr<const PreparedStep> prepare(const Plan& plan, Host& host, const RunOptions& options);

// Does all that a run does before its first step, but opens no device.
void check(const Plan& plan, Host& host, const RunOptions& options);

// The threads, memory and way of stopping with which the run's files are read and written.
files::Control file_control(const Plan& plan, const RunOptions& options);

}  // namespace trivet::core
