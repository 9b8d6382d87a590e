#include "core/verify/trial.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/plugin/declaration_rules.hpp"
#include "core/run/output_rules.hpp"

namespace trivet::verify {
namespace {

// What a call is offered. One that needs more is refused, as the host would.
constexpr Index kMemoryBytes = Index{1} << 30;
// New outputs are filled with this byte. No type reads a cell of it as a likely result.
constexpr char kUnwritten = '\xa5';

// Stands between the host and the plugin's `run`. The calls that it replaces come from the calling thread.
struct Watch {
  trivet_status (*run)(const trivet_call*) = nullptr;
  const trivet_call* host = nullptr;
  bool unexplained = false;
};
thread_local Watch watch;

// Calls use(cells, count, bytes of each) on every array of a contiguous value.
template <class Use>
void for_each_array(const trivet_value& value, const Use& use) {
  if (value.kind == TRIVET_TABLE) {
    for (const trivet_column* column : std::span(value.table, value.columns))
      use(column->data, value.rows, core::dtype_bytes(column->dtype));
    return;
  }
  const core::Value shape{
      .kind = value.kind, .rows = value.rows, .columns = value.columns, .entries = value.entries};
  use(value.data, shape.cell_count(), core::dtype_bytes(value.dtype));
  if (value.kind != TRIVET_SPARSE) return;
  use(value.row_offsets, value.rows + 1, sizeof(Index));
  use(value.column_indices, value.entries, sizeof(std::int32_t));
}

trivet_status watched_run(const trivet_call* call) {
  watch.host = call;
  watch.unexplained = true;
  trivet_call watched = *call;
  watched.output = [](void* self, const char* name, const trivet_value* shape) {
    const trivet_value* made = watch.host->output(self, name, shape);
    const auto mark = [](void* cells, Index count, Index bytes) {
      std::memset(cells, kUnwritten, count * bytes);
    };
    if (made != nullptr) for_each_array(*made, mark);
    if (made == nullptr) watch.unexplained = false;  // the host gives the cause
    return made;
  };
  watched.error = [](void* self, const trivet_error* error) {
    watch.unexplained = error->message == nullptr || *error->message == '\0';
    watch.host->error(self, error);
  };
  const trivet_status status = watch.run(&watched);
  if (status == TRIVET_OK || status == TRIVET_STOPPED) watch.unexplained = false;
  return status;
}

void check_filled(const std::string& name, const core::Value& value) {
  const std::string unwritten(sizeof(double), kUnwritten);
  for_each_array(core::LentValue(value).abi(), [&](const void* cells, Index count, Index bytes) {
    const char* cell = static_cast<const char*>(cells);
    for (Index i = 0; i < count; ++i, cell += bytes) {
      if (*cell == kUnwritten && std::memcmp(cell, unwritten.data(), bytes) == 0)
        throw Failure(fmt::format("it leaves cell {} of the output \"{}\" unwritten", i, name));
    }
  });
}

// The first of inputs such as "queries|points" that the call was given. A tree stands for its leaves.
std::optional<core::RelatedInput> first_given(const std::string& names, const Declaration& declaration,
                                              const core::Request& request) {
  for (const std::string& name : core::split(names, '|')) {
    if (!request.inputs.contains(name)) continue;
    const bool tree = core::find_named(declaration.inputs, name)->form == TRIVET_FORM_TREE;
    return core::RelatedInput{name, request.inputs.at(name).rows + (tree ? 1 : 0)};
  }
  return std::nullopt;
}

void check_outcome(const Declaration& declaration, const core::Request& request,
                   const core::Outcome& outcome) {
  for (const auto& [name, value] : outcome.outputs) {
    check_filled(name, value);
    const Output& output = *core::find_named(declaration.outputs, name);
    core::check_output(output, value,
                       [&](const std::string& inputs) { return first_given(inputs, declaration, request); },
                       {});
  }
  for (const auto& [name, figure] : outcome.figures) {
    if (core::find_named(declaration.figures, name) == nullptr)
      throw Failure(fmt::format("it gives the figure \"{}\", which it does not declare", name));
  }
}

void check_foretold(const core::Forecast& forecast, const core::Outcome& outcome) {
  for (const auto& [name, shape] : forecast.outputs) {
    const auto made = outcome.outputs.find(name);
    if (made == outcome.outputs.end()) continue;
    const core::Value& value = made->second;
    if (!shape || shape->kind != value.kind || shape->rows != value.rows || shape->columns != value.columns)
      throw Failure(fmt::format("it makes the output \"{}\" otherwise than its estimate foretold", name));
  }
}

}  // namespace

Ending Pair::attempt(core::Request request) const {
  std::atomic<bool> told_to_stop = false;
  request.memory_bytes = kMemoryBytes;
  request.extension = extension;
  request.progress = [&, stop = request.progress](const char* stage, double done, double total) {
    if (stop && stop(stage, done, total)) told_to_stop = true;
    return told_to_stop.load();
  };
  core::AlgorithmPlugin watched = plugin;
  watch = {.run = std::exchange(watched.abi.run, watched_run)};
  Ending ending;
  core::Forecast needs{};
  try {
    needs = core::estimate(plugin, request, device->workers, device->ordinal >= 0 ? device.get() : nullptr);
    if (needs.bytes > kMemoryBytes) return {TRIVET_BAD_INPUT, "it needs more memory than a check offers"};
    ending.outcome = core::run(watched, request, *device);
  } catch (const Error& error) {
    ending = {error.status() == TRIVET_DEVICE_UNFIT ? TRIVET_FAILED : error.status(), error.what()};
  }
  if (!(needs.seconds >= 0) || needs.bytes < 0 || needs.device_bytes < 0)
    throw Failure("its estimate is negative, or not a number");
  if (watch.unexplained) throw Failure("it fails without saying why");
  if (told_to_stop && ending.status == TRIVET_OK) throw Failure("it carries on when it is told to stop");
  if (!told_to_stop && ending.status == TRIVET_STOPPED) throw Failure("it stops without being told to");
  check_outcome(plugin.declaration, request, ending.outcome);
  check_foretold(needs, ending.outcome);
  return ending;
}

}  // namespace trivet::verify
