#include "core/run/backend_choice.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/run/machine.hpp"
#include "core/run/sharing.hpp"
#include "core/run/step.hpp"

namespace trivet::core {
namespace {

using files::spell_bytes;

// Loading a threading library and starting its workers takes about this long, so shorter work stays serial.
constexpr double kThreadsStartSeconds = 0.002;
// And waking them for a step's few loops takes about this long, which counts once the device is open.
constexpr double kThreadsWakeSeconds = 0.0002;
// CUDA's start. Its plugins are slow even to load, so the host must know this without asking them.
constexpr double kCudaStartSeconds = 0.3;
// What a call is offered of the free memory. The rest is for its outputs, and for other programs.
constexpr double kOfferedShare = 0.75;

struct Candidate {
  DeviceName device;
  const AlgorithmPlugin* plugin = nullptr;
  trivet_estimate estimate{};
  double seconds = 0;  // with the device's start
};

void open_named(const BackendName& backend, Host& host, const DeviceName& device) {
  try {
    host.open(device);
  } catch (const BadInput& error) {
    std::string cause = error.what();
    refuse(backend.place, fmt::format("the backend {} is unusable here: {}{}", backend.name, cause,
                                      cause.ends_with('.') ? "" : "."));
  }
}

bool serves(Catalog& catalog, const std::string& backend, const StepPlan& step) {
  const std::string& algorithm = step.declaration->name;
  return !catalog.file(algorithm, backend).empty() || catalog.pair(algorithm, backend) != nullptr;
}

class Chooser {
 public:
  Chooser(const Plan& plan, const StepPlan& step, Request request, Host& host, const RunOptions& options)
      : step_(step),
        request_(std::move(request)),
        host_(host),
        threads_(threads_of(plan)),
        ordinal_(options.device),
        free_(host.ranks().share_of_memory(recently_available_memory())),
        allowed_(std::min(free_, options.memory.value_or(free_))) {
    request_.memory_bytes =
        options.memory ? allowed_ : static_cast<Index>(kOfferedShare * static_cast<double>(free_));
  }

  BackendChoice named(const std::string& backend) {
    const AlgorithmPlugin* plugin = host_.catalog().pair(step_.declaration->name, backend);
    if (plugin == nullptr)
      throw BadInput(fmt::format("there is no {}.{}.so.", step_.declaration->name, backend));
    const bool accelerator = host_.catalog().backend(backend).abi.host_memory == 0;
    return accept(assess({backend, accelerator ? ordinal_ : 0, threads_}, *plugin));
  }

  BackendChoice fastest(Runs runs) {
    const bool serial_last = runs == Runs::kMany && threads_ > 1;
    for (const std::string& backend : host_.catalog().backends()) {
      if (!serial_last || backend != kSerial) consider(backend);
    }
    if (serial_last && candidates_.empty()) consider(kSerial);
    std::ranges::stable_sort(candidates_, {}, &Candidate::seconds);
    std::optional<Failure> first_misfit;
    for (const Candidate& candidate : candidates_) {
      try {
        return accept(candidate);
      } catch (const Failure& misfit) {
        if (!first_misfit) first_misfit = misfit;
      } catch (const BadInput& unusable) {  // as a GPU's backend is, where there is no GPU
        reasons_.push_back(fmt::format("{}: {}", candidate.device.backend, unusable.what()));
      }
    }
    if (first_misfit) throw Failure(*first_misfit);
    reasons_.insert(reasons_.end(), notes_.begin(), notes_.end());
    throw BadInput(fmt::format("no backend can run it here. {}",
                               reasons_.empty() ? "No device plugin serves it." : joined(reasons_, "; ")));
  }

 private:
  Candidate assess(const DeviceName& device, const AlgorithmPlugin& plugin) {
    const trivet_estimate guess = estimate(plugin, request_, device.backend == kSerial ? 1 : threads_);
    const double wake = device.backend == kSerial ? 0 : kThreadsWakeSeconds;
    const double start =
        host_.is_open(device) ? wake : host_.catalog().backend(device.backend).abi.start_seconds;
    return {device, &plugin, guess, guess.seconds + start};
  }

  // The time of the best candidate so far that fits in memory.
  [[nodiscard]] double time_to_beat() const {
    double best = kInfinity;
    for (const Candidate& candidate : candidates_) {
      if (candidate.estimate.bytes <= allowed_) best = std::min(best, candidate.seconds);
    }
    return best;
  }

  void consider(const std::string& backend) {
    DeviceName device{backend, backend == kCuda ? ordinal_ : 0, threads_};
    const double least_start = backend == kCuda ? kCudaStartSeconds : kThreadsStartSeconds;
    if (time_to_beat() <= least_start && !host_.is_open(device)) return;
    const AlgorithmPlugin* plugin = nullptr;
    try {
      plugin = host_.catalog().pair(step_.declaration->name, backend);
      if (plugin == nullptr) return;
      if (host_.catalog().backend(backend).abi.host_memory == 0) device.ordinal = ordinal_;
    } catch (const BadInput& broken) {
      if (std::ranges::count(notes_, broken.what()) == 0) notes_.emplace_back(broken.what());
      return;
    }
    const Candidate candidate = assess(device, *plugin);
    if (std::isfinite(candidate.seconds)) {
      candidates_.push_back(candidate);
    } else {
      reasons_.push_back(fmt::format("{} runs it only when named as the backend", backend));
    }
  }

  BackendChoice accept(const Candidate& candidate) {
    const trivet_estimate& needs = candidate.estimate;
    if (needs.bytes > allowed_) {
      throw Failure(
          fmt::format("it needs {} of memory, and {} {}.", spell_bytes(static_cast<double>(needs.bytes)),
                      allowed_ < free_ ? "the limit set for the run is" : "this process can have only",
                      spell_bytes(static_cast<double>(allowed_))));
    }
    const bool was_open = host_.is_open(candidate.device);
    const trivet_device& device = host_.open(candidate.device);
    if (device.ordinal >= 0 && needs.device_bytes > device.memory_bytes) {
      throw Failure(fmt::format("it needs {} on the {}, which has {} free.",
                                spell_bytes(static_cast<double>(needs.device_bytes)), device.description,
                                spell_bytes(static_cast<double>(device.memory_bytes))));
    }
    for (std::string& note : notes_) note.insert(0, "passed over ");
    return {candidate.device, candidate.plugin, was_open, std::max(request_.memory_bytes, needs.bytes),
            notes_};
  }

  const StepPlan& step_;
  Request request_;
  Host& host_;
  int threads_;
  int ordinal_;
  Index free_;
  Index allowed_;
  std::vector<Candidate> candidates_;
  std::vector<std::string> notes_;    // on broken files
  std::vector<std::string> reasons_;  // why sound ones cannot serve
};

BackendChoice choose_alike(const Plan& plan, const StepPlan& step, const Request& request, Host& host,
                           const RunOptions& options, Runs runs) {
  Chooser chooser(plan, step, request, host, options);
  if (options.prepared) return chooser.named(options.prepared->backend);
  const std::string& named = step.backend.name.empty() ? plan.backend.name : step.backend.name;
  if (!named.empty() && serves(host.catalog(), named, step)) return chooser.named(named);
  // Ranks must run the same kernels, to make the same exchanges, so the leader chooses for all.
  BackendChoice choice = host.ranks().leads() ? chooser.fastest(runs) : BackendChoice();
  share(host.ranks().communicator(), choice.device.backend);
  return host.ranks().leads() ? choice : chooser.named(choice.device.backend);
}

}  // namespace

int threads_of(const Plan& plan) {
  static const int kCores = usable_cores();
  return plan.threads.value_or(kCores);
}

void check_backend_serves(const Plan& plan, Catalog& catalog) {
  const std::string& backend = plan.backend.name;
  const auto served = [&](const StepPlan& step) { return serves(catalog, backend, step); };
  if (backend.empty() || std::ranges::any_of(plan.steps, served)) return;
  refuse(plan.backend.place, fmt::format("the backend {0} serves no step: there is no {1}.{0}.so.", backend,
                                         plan.steps.front().declaration->name));
}

void open_named_backends(const Plan& plan, Host& host, const RunOptions& options) {
  for (const StepPlan& step : plan.steps) {
    const BackendName& backend = step.backend.name.empty() ? plan.backend : step.backend;
    if (backend.name.empty()) continue;
    open_named(backend, host, {backend.name, options.device, threads_of(plan)});
    host.catalog().pair(step.declaration->name, backend.name);  // which throws if the file is broken
  }
}

BackendChoice choose_backend(const Plan& plan, const StepPlan& step, const Request& request, Host& host,
                             const RunOptions& options, Runs runs) {
  BackendChoice choice = choose_alike(plan, step, request, host, options, runs);
  // Drivers size their batches, and so their exchanges, by it. Ranks may differ in their limits and
  // estimates.
  choice.memory_bytes = std::ranges::min(host.ranks().communicator().one_of_each(choice.memory_bytes));
  return choice;
}

}  // namespace trivet::core
