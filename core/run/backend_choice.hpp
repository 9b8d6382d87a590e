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
  std::vector<std::string> notes;  // on backends that were passed over, or that failed
};

// Work that is prepared for many runs gets threads however small it is, since later runs may be large.
enum class Runs { kOne, kMany };

int threads_of(const Plan& plan);

// Throws BadInput if the run names a backend that serves no step. It loads nothing of CUDA.
void check_backend_serves(const Plan& plan, Catalog& catalog);

// Throws BadInput, with the reason, if the run or a step names a backend that is unusable here.
void open_named_backends(const Plan& plan, Host& host, const RunOptions& options);

// Calls `work` with a backend, whose device is open, and with the request completed for it. That is the
// backend that the step was prepared on; else its own; else the run's, if that has a plugin for it; else the
// one expected to finish first. If nobody named it and `work` throws DeviceUnfit, the next takes over. Throws
// Failure, with the size needed, if the work fits none.
BackendChoice on_best_backend(const Plan& plan, const StepPlan& step, Request request, Host& host,
                              const RunOptions& options, Runs runs,
                              const std::function<void(const BackendChoice&, const Request&)>& work);

// Refuses as that does, once earlier steps hold `held_bytes`, but opens no device. Gives the forecast of a
// backend that fits, or nothing if no plugin can be asked.
std::optional<Forecast> forecast_step(const Plan& plan, const StepPlan& step, Request request, Host& host,
                                      const RunOptions& options, Index held_bytes);

}  // namespace trivet::core
