// Calls an algorithm as the host does, and holds it to the rules of abi.h.
#pragma once

#include "core/plugin/invocation.hpp"

namespace trivet::verify {

// How a call ended, within the rules.
struct Ending {
  trivet_status status = TRIVET_OK;
  std::string message;  // unless it ran to its end
  core::Outcome outcome;
};

struct Pair {
  const core::AlgorithmPlugin& plugin;
  std::shared_ptr<const trivet_device> device;
  std::function<const void*(const char* name)> extension;  // as in a Request

  // Estimates, then runs. Throws Failure if the plugin breaks a rule.
  [[nodiscard]] Ending attempt(core::Request request) const;
};

}  // namespace trivet::verify
