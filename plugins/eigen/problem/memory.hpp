// Refuses work that would exceed the call's memory for a reason that its estimate could not know.
#pragma once

#include <fmt/core.h>

#include "trivet/call.hpp"

namespace trivet::eigen {

// `bytes` is all that the call would then hold.
inline void require_memory(const Call& call, double bytes, const std::string& purpose,
                           const char* advice = "") {
  const auto allowed = static_cast<double>(call.memory_bytes());
  if (bytes <= allowed) return;
  throw Failure(fmt::format("{} needs {:.4g} MB in all, and this run may use {:.4g} MB. Allow more memory{}",
                            purpose, bytes / 1e6, allowed / 1e6, advice));
}

}  // namespace trivet::eigen
