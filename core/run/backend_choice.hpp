// Chooses the backend of a step, and refuses work that cannot fit in memory.
#pragma once

#include "core/pipeline/plan.hpp"
#include "core/plugin/invocation.hpp"
#include "core/run/host.hpp"
#include "core/run/options.hpp"

namespace trivet::core {

struct BackendChoice {
  DeviceName device;
  const AlgorithmPlugin* plugin = nullptr;
  bool was_open = false;           // before it was chosen
  Index memory_bytes = 0;          // that the call may use; the same on every rank
  std::vector<std::string> notes;  // on broken plugins that were passed over
};

// Work that is prepared for many runs gets threads however small it is, since later runs may be large.
enum class Runs { kOne, kMany };

int threads_of(const Plan& plan);

// Throws BadInput if the run names a backend that serves no step. It loads nothing of CUDA.
void check_backend_serves(const Plan& plan, Catalog& catalog);

// Throws BadInput, with the reason, if the run or a step names a backend that is unusable here.
void open_named_backends(const Plan& plan, Host& host, const RunOptions& options);

// The backend that the step was prepared on; else its own; else the run's, if that has a plugin for it; else
// the one expected to finish first. Its device is open. Throws Failure, with the size needed, if the work
// does not fit.
BackendChoice choose_backend(const Plan& plan, const StepPlan& step, const Request& request, Host& host,
                             const RunOptions& options, Runs runs = Runs::kOne);

}  // namespace trivet::core
