// The form `trivet ALGORITHM --INPUT FILE --PARAMETER VALUE`.
#pragma once

#include "core/cli/flags.hpp"
#include "core/pipeline/pipeline.hpp"
#include "trivet/declaration.hpp"

namespace trivet::cli {

std::vector<Flag> declared_flags(const Declaration& declaration);
std::vector<Flag> reading_flags(const Declaration& declaration);

// The pipeline that those flags state. A file that is named twice is one input.
core::Pipeline one_step_pipeline(const Declaration& declaration, const CommandLine& line);

}  // namespace trivet::cli
