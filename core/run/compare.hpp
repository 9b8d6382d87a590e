// Runs a pipeline on every usable backend, and says whether they agree.
#pragma once

#include "core/run/run.hpp"

namespace trivet::core {

// One step on one backend.
struct Trial {
  std::string step;
  std::string backend;
  std::string device;
  double seconds = 0;                    // without the device's start
  std::vector<std::string> differences;  // from the step's first trial, beyond the declared tolerances
  bool identical = true;                 // to it, bit for bit
  std::string failure;                   // the message, if it did not run to its end
};

struct Comparison {
  std::vector<Trial> trials;
  std::vector<std::string> unusable;  // "backend: why"

  [[nodiscard]] bool agrees() const;
};

// Every backend gets a step's inputs from the first backend's results, so a difference is that step's own.
// The backends that the plan names are ignored, and no file is written.
Comparison compare(const Plan& plan, Host& host, RunOptions options);

}  // namespace trivet::core
