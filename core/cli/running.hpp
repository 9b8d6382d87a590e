// The commands that take a pipeline, and the flags that they share.
#pragma once

#include "core/cli/flags.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/run/host.hpp"

namespace trivet::cli {

const std::vector<Flag>& run_flags();

// Each applies those flags to the pipeline, prints its result and gives the exit status.
int run_pipeline(core::Pipeline pipeline, const CommandLine& line, core::Host& host);
int check_pipeline(core::Pipeline pipeline, const CommandLine& line, core::Host& host);
int compare_backends(core::Pipeline pipeline, const CommandLine& line, core::Host& host);

}  // namespace trivet::cli
