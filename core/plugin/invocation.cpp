#include "core/plugin/invocation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "core/base/text.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "trivet/device.hpp"
#include "trivet/growable.hpp"

namespace trivet::core {
namespace {

using Clock = std::chrono::steady_clock;

// The position of the entry `name`, which is appended if there is none.
template <class T>
std::size_t entry(std::vector<std::pair<std::string, T>>& entries, const char* name) {
  const std::size_t at =
      std::ranges::find(entries, name, &std::pair<std::string, T>::first) - entries.begin();
  if (at == entries.size()) entries.emplace_back(name, T{});
  return at;
}

void check_kinds(const Declaration& declaration, const Request& request) {
  constexpr std::array kKinds{"a vector",         "a dense matrix",      "a table",
                              "square distances", "condensed distances", "a sparse matrix"};
  for (const Input& input : declaration.inputs) {
    const auto given = request.inputs.find(input.name);
    if (given == request.inputs.end() || accepts(input, given->second.kind)) continue;
    throw BadInput(fmt::format("{} does not take {} as {}.", declaration.name,
                               kKinds.at(given->second.kind - 1), input.name),
                   {input.name});
  }
}

double bytes_of(const Value& value) {
  Index bytes = value.kind == TRIVET_TABLE ? 0 : value.cell_count() * dtype_bytes(value.dtype);
  for (const TableColumn& column : value.table) bytes += value.rows * dtype_bytes(column.dtype);
  if (value.kind == TRIVET_SPARSE)
    bytes += value.entries * Index{sizeof(std::int32_t)} + value.rows * Index{sizeof(Index)};
  return static_cast<double>(bytes);
}

// Gives back to other programs what an accelerator's allocator still keeps once a call has ended.
struct TrimAfter {
  const trivet_device& device;
  ~TrimAfter() { Device(device).trim(); }
};

class Invocation {
 public:
  Invocation(const AlgorithmPlugin& plugin, const Request& request, const trivet_device* device, int workers,
             const trivet_device* open_device = nullptr)
      : declaration_(plugin.declaration),
        request_(request),
        abi_{sizeof(trivet_call),
             this,
             device,
             request.communicator,
             workers,
             request.memory_bytes,
             request.prepared.get(),
             callback<&Invocation::input>,
             callback<&Invocation::parameter>,
             callback<&Invocation::wanted>,
             callback<&Invocation::output>,
             callback<&Invocation::figure>,
             callback<&Invocation::begin_phase>,
             callback<&Invocation::end_phase>,
             callback<&Invocation::note>,
             callback<&Invocation::progress>,
             callback<&Invocation::error>,
             callback<&Invocation::extension>,
             callback<&Invocation::foretell>,
             open_device} {
    check_kinds(declaration_, request);
    for (const auto& [name, value] : request.inputs) inputs_.try_emplace(name, value);
    for (const auto& [name, values] : request.parameters) {
      for (const Scalar& value : values) parameters_[name].push_back(to_abi(value));
    }
    for (const Parameter& declared : declaration_.parameters) {
      if (declared.fallback) parameters_.try_emplace(declared.name, 1, to_abi(*declared.fallback));
    }
  }
  Invocation(const Invocation&) = delete;
  Invocation& operator=(const Invocation&) = delete;

  [[nodiscard]] const trivet_call* abi() const { return &abi_; }
  [[nodiscard]] const auto& foretold() const { return foretold_; }

  // Throws unless the plugin's call went well.
  Outcome finish(trivet_status status) {
    if (status == TRIVET_STOPPED) throw Stopped();
    if (!refusal_.empty()) throw Failure(refusal_);
    if (status != TRIVET_OK && !broken_extension_.empty()) throw BadInput(broken_extension_);
    if (status == TRIVET_DEVICE_UNFIT) throw DeviceUnfit(message_);
    if (status != TRIVET_OK)
      throw Error(status == TRIVET_BAD_INPUT ? status : TRIVET_FAILED, message_, place_);
    for (const auto& [name, output] : outputs_) outcome_.outputs.emplace(name, output.value());
    return std::move(outcome_);
  }

 private:
  template <auto kMethod, class Result, class... Arguments>
  static Result callback(void* self, Arguments... arguments) noexcept {
    return (static_cast<Invocation*>(self)->*kMethod)(arguments...);
  }

  const trivet_value* input(const char* name) const {
    const auto found = inputs_.find(name);
    return found != inputs_.end() ? &found->second.abi() : nullptr;
  }

  const trivet_scalar* parameter(const char* name, Index index) const {
    const auto found = parameters_.find(name);
    if (found == parameters_.end() || index < 0 || index >= std::ssize(found->second)) return nullptr;
    return &found->second[index];
  }

  std::int32_t wanted(const char* name) const {
    return !request_.wanted || request_.wanted->contains(name) ? 1 : 0;
  }

  const trivet_value* output(const char* name, const trivet_value* shape) {
    try {
      if (std::ranges::count(declaration_.outputs, name, &Output::name) == 0)
        throw Failure("it is not declared");
      if (outputs_.contains(name)) throw Failure("it was made before");
      Value value = allocate_like(widened(*shape));  // which takes no memory until it is written
      charge_output(value);
      return &outputs_.try_emplace(name, std::move(value)).first->second.abi();
    } catch (const std::bad_alloc&) {
      refusal_ = fmt::format("there is no memory for the output \"{}\", of {} x {}", name, shape->rows,
                             shape->columns);
    } catch (const Error& error) {
      refusal_ = fmt::format("the plugin cannot make the output \"{}\": {}", name, error.what());
    }
    return nullptr;
  }

  void charge_output(const Value& value) {
    const double left = static_cast<double>(request_.output_bytes) - output_bytes_;
    if (bytes_of(value) > left) {
      throw Failure(fmt::format("at {} x {} it needs {} of memory, and {} is left.", value.rows,
                                value.columns, files::spell_bytes(bytes_of(value)),
                                files::spell_bytes(left)));
    }
    output_bytes_ += bytes_of(value);
  }

  void figure(const char* name, const trivet_scalar* value) {
    const std::size_t at = entry(outcome_.figures, name);
    outcome_.figures[at].second = from_abi(widened(*value));
  }

  void begin_phase(const char* name) {
    charge_innermost_phase();
    open_phases_.push_back(entry(outcome_.phases, name));
  }

  void end_phase() {
    charge_innermost_phase();
    if (!open_phases_.empty()) open_phases_.pop_back();
  }

  void charge_innermost_phase() {
    const Clock::time_point now = Clock::now();
    const std::chrono::duration<double> passed = now - std::exchange(charged_until_, now);
    if (!open_phases_.empty()) outcome_.phases[open_phases_.back()].second += passed.count();
  }

  void note(const char* text) { outcome_.notes.emplace_back(text); }

  std::int32_t progress(const char* stage, double done, double total) const {
    return request_.progress && request_.progress(stage, done, total) ? 1 : 0;
  }

  void error(const trivet_error* theirs) {
    const trivet_error error = widened(*theirs);
    if (error.message != nullptr) message_ = error.message;
    place_ = {error.subject != nullptr ? error.subject : "", error.row, error.column};
  }

  const void* extension(const char* name) {
    try {
      return request_.extension ? request_.extension(name) : nullptr;
    } catch (const BadInput& broken) {
      broken_extension_ = broken.what();
      return nullptr;
    }
  }

  void foretell(const char* name, const trivet_value* theirs) {
    std::optional<Value>& output = foretold_[name] = std::nullopt;
    if (theirs == nullptr) return;
    const trivet_value shape = widened(*theirs);
    output = Value{.kind = shape.kind, .rows = shape.rows, .columns = shape.columns};
  }

  const Declaration& declaration_;
  const Request& request_;
  trivet_call abi_;
  std::map<std::string, LentValue, std::less<>> inputs_;
  std::map<std::string, std::vector<trivet_scalar>, std::less<>> parameters_;
  std::map<std::string, LentValue, std::less<>> outputs_;
  double output_bytes_ = 0;
  Outcome outcome_;
  std::vector<std::size_t> open_phases_;
  Clock::time_point charged_until_;
  std::map<std::string, std::optional<Value>> foretold_;
  std::string refusal_;
  std::string broken_extension_;
  std::string message_ = "the plugin failed and gave no cause";
  Place place_;
};

}  // namespace

Forecast estimate(const AlgorithmPlugin& plugin, const Request& request, int workers,
                  const trivet_device* accelerator) {
  Invocation call(plugin, request, nullptr, workers, accelerator);
  trivet_estimate result{.size = sizeof(trivet_estimate)};
  call.finish(plugin.abi.estimate(call.abi(), &result));
  return {result, call.foretold()};
}

Outcome run(const AlgorithmPlugin& plugin, const Request& request, const trivet_device& device) {
  const TrimAfter trim{device};
  Invocation call(plugin, request, &device, device.workers);
  return call.finish(plugin.abi.run(call.abi()));
}

std::shared_ptr<void> prepare(const AlgorithmPlugin& plugin, const Request& request,
                              const trivet_device& device) {
  if (plugin.abi.prepare == nullptr || plugin.abi.release == nullptr) return nullptr;
  const TrimAfter trim{device};
  Invocation call(plugin, request, &device, device.workers);
  void* state = nullptr;
  call.finish(plugin.abi.prepare(call.abi(), &state));
  return {state, [release = plugin.abi.release, inputs = request.inputs, &device](void* prepared) {
            const TrimAfter released{device};
            release(prepared);
          }};
}

}  // namespace trivet::core
