// Runs a checked pipeline: reads its inputs, takes its steps in order, and hands their outputs to a sink.
// Front ends call it through core/output/saver.hpp, whose sink writes the pipeline's files.
#pragma once

#include "core/binding/workspace.hpp"
#include "core/run/host.hpp"
#include "core/run/options.hpp"
#include "core/run/result.hpp"

namespace trivet::core {

// Takes a run's outputs as its steps end.
class Sink {
 public:
  virtual ~Sink() = default;
  // Once the inputs are read: throws if it could not take what the steps will make.
  virtual void check_contents(Workspace& workspace) const = 0;
  virtual void write_after(std::size_t step, const Workspace& workspace) = 0;
};

// Throws an Error whose message is fit for the user.
RunResult run(const Plan& plan, Host& host, const RunOptions& options, Sink& sink);

// Reads and checks the inputs of a plan's only step, chooses its backend, and lets the plugin build what it
// keeps between runs. Runs that get the result in RunOptions::prepared pay for none of that again. Inputs in
// memory must not change meanwhile.
std::shared_ptr<const PreparedStep> prepare(const Plan& plan, Host& host, const RunOptions& options);

// Does all that a run does before its first step, and then a dry run. It opens no device.
void check(const Plan& plan, Host& host, const RunOptions& options, const Sink& sink);

// The threads, memory and way of stopping with which the run's files are read and written.
files::Control file_control(const Plan& plan, const RunOptions& options);

}  // namespace trivet::core
