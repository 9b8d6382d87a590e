#include "core/run/backend_choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"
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
  bool was_open = false;
  bool unseen = false;  // an accelerator, whose plugin has not been shown the device
  Forecast needs{};
  double seconds = 0;  // with the device's start
};

std::string as_sentence(const std::string& text) { return text.ends_with('.') ? text : text + "."; }

void open_named(const BackendName& backend, Host& host, const DeviceName& device) {
  try {
    host.open(device);
  } catch (const BadInput& error) {
    refuse(backend.place,
           fmt::format("the backend {} is unusable here: {}", backend.name, as_sentence(error.what())));
  }
}

bool serves(Catalog& catalog, const std::string& backend, const StepPlan& step) {
  const std::string& algorithm = step.declaration->name;
  return !catalog.file(algorithm, backend).empty() || catalog.pair(algorithm, backend) != nullptr;
}

// The backend that the user named for the step, or nothing for `auto`.
std::string named_backend(const Plan& plan, const StepPlan& step, Catalog& catalog) {
  const std::string& named = step.backend.name.empty() ? plan.backend.name : step.backend.name;
  return !named.empty() && serves(catalog, named, step) ? named : "";
}

class Chooser {
 public:
  Chooser(const Plan& plan, const StepPlan& step, Request request, Host& host, const RunOptions& options,
          Runs runs, Index held_bytes = 0)
      : step_(step),
        runs_(runs),
        request_(std::move(request)),
        host_(host),
        threads_(threads_of(plan)),
        ordinal_(options.device),
        free_(std::max<Index>(0, host.ranks().share_of_memory() - held_bytes)),
        allowed_(std::min(free_, options.memory.value_or(free_))) {
    request_.memory_bytes =
        options.memory ? allowed_ : static_cast<Index>(kOfferedShare * static_cast<double>(free_));
    request_.output_bytes = allowed_;
    if (step.declaration->distributed) request_.communicator = &host.ranks().communicator().raw();
  }

  // Throws DeviceUnfit if it is an accelerator that cannot do the work. A prepared state is in the device's
  // memory already, so the room for it is not checked again.
  Candidate named(const std::string& backend, bool prepared = false) {
    Candidate candidate = assess(backend);
    if (candidate.unseen) show_device(candidate);
    check_memory(candidate);
    if (!prepared) check_device_memory(candidate);
    return candidate;
  }

  // Each call gives the best of those that it has not given yet.
  Candidate fastest() {
    if (!std::exchange(considered_, true)) consider_all();
    while (!candidates_.empty()) {
      const auto best = std::ranges::min_element(candidates_, {}, &Candidate::seconds);
      Candidate candidate = std::move(*best);
      candidates_.erase(best);
      if (!is_usable(candidate)) continue;
      // An accelerator's real price is known only now, and another backend may beat that.
      if (const Candidate* rival = fastest_that_fits();
          rival != nullptr && rival->seconds < candidate.seconds) {
        notes_.push_back(fmt::format("passed over {}: the {} would take about {:.4g} s, and {} {:.4g} s.",
                                     candidate.device.backend, host_.open(candidate.device).description,
                                     candidate.seconds, rival->device.backend, rival->seconds));
        continue;
      }
      return candidate;
    }
    if (first_misfit_) throw Failure(*first_misfit_);
    throw BadInput(fmt::format("no backend can run it here. {}",
                               reasons_.empty() ? "No device plugin serves it." : joined(reasons_, "; ")));
  }

  // Loads no more plugins than it must, since the first that fits will do.
  std::optional<Forecast> first_that_fits(const std::string& named) {
    std::optional<Failure> misfit;
    for (const std::string& backend : named.empty() ? host_.catalog().backends() : std::vector{named}) {
      if (!loads(backend) || (named.empty() && !has_a_device(backend))) continue;
      const Candidate candidate = assess(backend);
      if (named.empty() && !std::isfinite(candidate.seconds)) continue;
      if (candidate.needs.bytes <= allowed_) return candidate.needs;
      if (!misfit) misfit = lack_of_memory(candidate);
    }
    if (misfit) throw Failure(*misfit);
    return std::nullopt;
  }

  // Keeps `fastest` from that backend.
  void rule_out(const std::string& backend, const std::string& cause) {
    ruled_out_ = backend;
    if (!first_misfit_) first_misfit_ = Failure(cause);
  }
  void pass_over(const std::string& backend, const std::string& cause) {
    rule_out(backend, cause);
    notes_.push_back(fmt::format("passed over {}: {}", backend, as_sentence(cause)));
  }

  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

  // Every rank calls it. Drivers size their batches, and so their exchanges, by the memory that they are
  // offered, and ranks may differ in their limits and estimates.
  [[nodiscard]] Request request_for(const Candidate& candidate) const {
    Request request = request_on(candidate.device.backend);
    request.memory_bytes = std::ranges::min(
        host_.ranks().communicator().one_of_each(std::max(request.memory_bytes, candidate.needs.bytes)));
    return request;
  }

 private:
  [[nodiscard]] Request request_on(const std::string& backend) const {
    Request request = request_;
    request.extension = [&catalog = host_.catalog(), backend](const char* name) {
      return catalog.extension(name, backend);
    };
    return request;
  }

  // A step that is being prepared is not refused for what its runs will replace, such as a default k above
  // its few rows. It has no price then.
  Forecast forecast(const AlgorithmPlugin& plugin, const std::string& backend, int workers,
                    const trivet_device* accelerator = nullptr) const {
    try {
      return estimate(plugin, request_on(backend), workers, accelerator);
    } catch (const Error& refusal) {
      const Parameter* subject = find_named(plugin.declaration.parameters, refusal.place().subject);
      if (runs_ == Runs::kOne || subject == nullptr || (subject->flags & TRIVET_VARIES) == 0) throw;
      return {};
    }
  }

  Candidate assess(const std::string& backend) {
    const AlgorithmPlugin* plugin = host_.catalog().pair(step_.declaration->name, backend);
    if (plugin == nullptr)
      throw BadInput(fmt::format("there is no {}.{}.so.", step_.declaration->name, backend));
    const trivet_backend& abi = host_.catalog().backend(backend).abi;
    const bool accelerator = abi.host_memory == 0;
    const DeviceName device{backend, accelerator ? ordinal_ : 0, threads_};
    Candidate candidate{device, plugin, host_.is_open(device), accelerator,
                        forecast(*plugin, backend, backend == kSerial ? 1 : threads_)};
    const double wake = backend == kSerial ? 0 : kThreadsWakeSeconds;
    candidate.seconds = candidate.needs.seconds + (candidate.was_open ? wake : abi.start_seconds);
    return candidate;
  }

  void show_device(Candidate& candidate) {
    const trivet_device& device = host_.open(candidate.device);
    candidate.needs = forecast(*candidate.plugin, candidate.device.backend, threads_, &device);
    candidate.seconds = candidate.needs.seconds;
    candidate.unseen = false;
  }

  [[nodiscard]] const Candidate* fastest_that_fits() const {
    const Candidate* best = nullptr;
    for (const Candidate& candidate : candidates_) {
      const bool fits = candidate.needs.bytes <= allowed_ && !candidate.unseen;
      if (fits && (best == nullptr || candidate.seconds < best->seconds)) best = &candidate;
    }
    return best;
  }

  // Whether the backend has a sound plugin for the step. A broken file is noted.
  bool loads(const std::string& backend) {
    try {
      if (host_.catalog().pair(step_.declaration->name, backend) == nullptr) return false;
      host_.catalog().backend(backend);
      return true;
    } catch (const BadInput& broken) {
      if (std::ranges::count(reasons_, broken.what()) != 0) return false;
      reasons_.emplace_back(broken.what());
      notes_.push_back("passed over " + reasons_.back());
      return false;
    }
  }

  bool has_a_device(const std::string& backend) {
    try {
      return host_.catalog().backend(backend).count_devices() > 0;
    } catch (const BadInput&) {
      return false;
    }
  }

  void consider(const std::string& backend) {
    const double least_start = backend == kCuda ? kCudaStartSeconds : kThreadsStartSeconds;
    const Candidate* best = fastest_that_fits();
    const bool hopeless = best != nullptr && best->seconds <= least_start &&
                          !host_.is_open({backend, backend == kCuda ? ordinal_ : 0, threads_});
    if (hopeless || backend == ruled_out_ || !loads(backend)) return;
    try {
      Candidate candidate = assess(backend);
      if (std::isfinite(candidate.seconds)) return candidates_.push_back(std::move(candidate));
      reasons_.push_back(fmt::format("{} runs it only when named as the backend", backend));
    } catch (const DeviceUnfit& unfit) {
      reasons_.push_back(placed(backend, unfit.what()));
    }
  }

  void consider_all() {
    const bool serial_last = runs_ == Runs::kMany && threads_ > 1;
    for (const std::string& backend : host_.catalog().backends()) {
      if (!serial_last || backend != kSerial) consider(backend);
    }
    if (serial_last && fastest_that_fits() == nullptr) consider(kSerial);
  }

  // Opens its device. If it is not usable, the reason is kept.
  bool is_usable(Candidate& candidate) {
    const std::string& backend = candidate.device.backend;
    try {
      check_memory(candidate);
      host_.open(candidate.device);
      if (candidate.unseen) show_device(candidate);
      check_memory(candidate);
      check_device_memory(candidate);
      return true;
    } catch (const DeviceUnfit& unfit) {
      pass_over(backend, unfit.what());
    } catch (const Failure& misfit) {
      if (!first_misfit_) first_misfit_ = misfit;
    } catch (const BadInput& unusable) {  // as a GPU's backend is, where there is no GPU
      reasons_.push_back(placed(backend, unusable.what()));
    }
    return false;
  }

  [[nodiscard]] Failure lack_of_memory(const Candidate& candidate) const {
    return Failure(fmt::format(
        "it needs {} of memory, and {} {}.", spell_bytes(static_cast<double>(candidate.needs.bytes)),
        allowed_ < free_ ? "the limit set for the run is" : "this process can have only",
        spell_bytes(static_cast<double>(allowed_))));
  }

  void check_memory(const Candidate& candidate) const {
    if (candidate.needs.bytes > allowed_) throw lack_of_memory(candidate);
  }

  void check_device_memory(const Candidate& candidate) {
    const trivet_device& device = host_.open(candidate.device);
    if (device.ordinal < 0) return;
    const Index free = host_.free_bytes(candidate.device);
    if (candidate.needs.device_bytes <= free) return;
    throw DeviceUnfit(fmt::format("it needs {} on the {}, which has {} free.",
                                  spell_bytes(static_cast<double>(candidate.needs.device_bytes)),
                                  device.description, spell_bytes(static_cast<double>(free))));
  }

  const StepPlan& step_;
  Runs runs_;
  Request request_;
  Host& host_;
  int threads_;
  int ordinal_;
  Index free_;
  Index allowed_;
  bool considered_ = false;
  std::string ruled_out_;
  std::vector<Candidate> candidates_;
  std::optional<Failure> first_misfit_;
  std::vector<std::string> notes_;    // for the summary
  std::vector<std::string> reasons_;  // why backends cannot serve, for when none can
};

// Ranks must run the same kernels, to make the same exchanges. So the leader chooses for all, until no other
// rank finds its own device unfit.
Candidate fastest_on_all_ranks(Chooser& chooser, const Ranks& ranks) {
  if (ranks.count() == 1) return chooser.fastest();
  for (;;) {
    Candidate candidate = ranks.leads() ? chooser.fastest() : Candidate();
    share(ranks.communicator(), candidate.device.backend);
    std::string objection;
    try {
      if (!ranks.leads()) candidate = chooser.named(candidate.device.backend);
    } catch (const DeviceUnfit& unfit) {
      objection = unfit.what();
    }
    const std::vector<int> objects = ranks.communicator().one_of_each<int>(objection.empty() ? 0 : 1);
    const auto objector = static_cast<int>(std::ranges::find(objects, 1) - objects.begin());
    if (objector == ranks.count()) return candidate;
    share(ranks.communicator(), objection, objector);
    chooser.pass_over(candidate.device.backend, fmt::format("on rank {}, {}", objector, objection));
  }
}

}  // namespace

int threads_of(const Plan& plan) {
  if (plan.threads) return *plan.threads;
  static const int kDefault = default_threads();
  return kDefault;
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

BackendChoice on_best_backend(const Plan& plan, const StepPlan& step, Request request, Host& host,
                              const RunOptions& options, Runs runs,
                              const std::function<void(const BackendChoice&, const Request&)>& work) {
  Chooser chooser(plan, step, std::move(request), host, options, runs);
  const std::string named = named_backend(plan, step, host.catalog());
  std::string backend = options.prepared ? options.prepared->backend : named;
  std::string failure;  // of the backend that was tried before
  for (;;) {
    const bool prepared = options.prepared && failure.empty();
    try {
      const Candidate candidate =
          backend.empty() ? fastest_on_all_ranks(chooser, host.ranks()) : chooser.named(backend, prepared);
      backend = candidate.device.backend;
      BackendChoice choice{candidate.device, candidate.plugin, candidate.was_open, chooser.notes()};
      if (!failure.empty())
        choice.notes.push_back(fmt::format("went on with {}, since {}", backend, failure));
      Request complete = chooser.request_for(candidate);
      if (prepared) complete.prepared = options.prepared->state;
      work(choice, complete);
      return choice;
    } catch (const DeviceUnfit& unfit) {
      // Among ranks, the others may be anywhere in their exchanges.
      if (!named.empty() || host.ranks().count() > 1) throw Failure(unfit.what());
      chooser.rule_out(backend, unfit.what());
      failure = fmt::format("{} failed: {}", std::exchange(backend, ""), as_sentence(unfit.what()));
    }
  }
}

std::optional<Forecast> forecast_step(const Plan& plan, const StepPlan& step, Request request, Host& host,
                                      const RunOptions& options, Index held_bytes) {
  return Chooser(plan, step, std::move(request), host, options, Runs::kOne, held_bytes)
      .first_that_fits(named_backend(plan, step, host.catalog()));
}

}  // namespace trivet::core
