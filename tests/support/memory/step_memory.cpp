#include "tests/support/memory/step_memory.hpp"

#include <gmock/gmock.h>

#include "core/output/saver.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::tests {
namespace {

// The host's record of the call, with the names of its phases and columns, which no estimate counts.
constexpr Index kBookkeepingBytes = 32 << 10;

std::string backend_for(int threads) { return threads == 1 ? "serial" : "openmp"; }

// A step with no pair for a backend's threads runs its serial one on them.
const core::AlgorithmPlugin& pair_for(const std::string& algorithm, int threads) {
  const bool has_own = std::filesystem::exists(build_folder() / "lib/trivet" / (algorithm + ".openmp.so"));
  return plugin(algorithm, has_own ? backend_for(threads) : "serial");
}

// What a refusal would give as the need.
Index stated_need(const std::string& algorithm, Request request, int threads) {
  request.memory_bytes = 1;
  return core::estimate(pair_for(algorithm, threads), request, threads).bytes;
}

void expect_refusal(const std::string& algorithm, const Request& request, Index limit) {
  core::Pipeline pipeline{.run = {.settings = {{"backend", {"serial"}}}}};
  core::Section step{.name = "step", .settings = {{"algorithm", {algorithm}}}};
  for (const auto& [name, value] : request.inputs) {
    pipeline.inputs.push_back({.name = name, .value = value});
    step.settings.push_back({name, {name}});
  }
  for (const auto& [name, values] : request.parameters)
    step.settings.push_back({.name = name, .values = values, .list = values.size() > 1});
  pipeline.steps.push_back(step);
  core::RunOptions options{.memory = limit,
                           .extras = request.wanted ? core::Extras::kNone : core::Extras::kAll};
  for (const std::string& name : request.wanted.value_or(std::set<std::string>()))
    options.outputs.insert("step." + name);
  // A request that names no output wants even those that a run makes only if they are named.
  for (const Output& output : plugin(algorithm, "serial").declaration.outputs) {
    if (!request.wanted && core::is_on_request(output.role)) options.outputs.insert("step." + output.name);
  }

  static core::Host host;
  const Error error = error_of([&] { core::run(core::make_plan(pipeline, host.catalog()), host, options); });
  EXPECT_EQ(error.status(), TRIVET_FAILED) << error.what();
  EXPECT_THAT(error.what(), ::testing::ContainsRegex("needs .* of memory"));
}

}  // namespace

Index expect_within_limit(const std::string& algorithm, Request request, Index limit, int threads) {
  const core::AlgorithmPlugin& pair = pair_for(algorithm, threads);
  const trivet_device& opened = device(backend_for(threads), threads);
  Device(opened).for_each(threads, [](Index /*index*/, int /*worker*/) {});  // starts the threads
  request.memory_bytes = limit;
  EXPECT_LE(core::estimate(pair, request, threads).bytes, limit) << "the host would refuse this limit";
  const Index peak = peak_bytes([&] { core::run(pair, request, opened); });
  EXPECT_LE(peak, limit + kBookkeepingBytes) << algorithm << " on " << threads << " threads";
  return peak;
}

MemoryUse expect_within_memory(const std::string& algorithm, const Request& request) {
  constexpr Index kWiderLimit = 3;
  const Index need = stated_need(algorithm, request, 1);
  const Index shared_need = stated_need(algorithm, request, kThreads);
  expect_refusal(algorithm, request, need - 1);
  expect_within_limit(algorithm, request, shared_need);
  expect_within_limit(algorithm, request, kWiderLimit * shared_need);
  return {.need = need, .peak = expect_within_limit(algorithm, request, need, 1)};
}

}  // namespace trivet::tests
