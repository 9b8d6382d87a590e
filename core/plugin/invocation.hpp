// Calls one algorithm plugin: the host's side of trivet_call.
#pragma once

#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <set>

#include "core/data/value.hpp"
#include "core/plugin/plugin_file.hpp"

namespace trivet::core {

// The communicator of a single process.
const trivet_communicator& lone_communicator();

struct Request {
  std::map<std::string, Value> inputs;
  // Already checked, and of the declared types. Those left out take their defaults.
  std::map<std::string, std::vector<Scalar>> parameters;
  std::optional<std::set<std::string>> wanted;  // none: every output
  Index memory_bytes = std::numeric_limits<Index>::max();
  // What the outputs may take together. It stops those whose size no estimate could know.
  Index output_bytes = std::numeric_limits<Index>::max();
  const trivet_communicator* communicator = &lone_communicator();
  std::shared_ptr<void> prepared;
  // Returns true to stop. It is called from any thread, and `stage` may be null.
  std::function<bool(const char* stage, double done, double total)> progress;
  // Finds an extension for the call's backend, as Catalog::extension does.
  std::function<const void*(const char* name)> extension;
};

// What a plugin expects of a call.
struct Forecast : trivet_estimate {
  // The outputs that it foretold, without cells; none for one that it will not make.
  std::map<std::string, std::optional<Value>> outputs;
};

struct Outcome {
  std::map<std::string, Value> outputs;
  std::vector<std::pair<std::string, Scalar>> figures;
  std::vector<std::pair<std::string, double>> phases;  // seconds, in order of first beginning
  std::vector<std::string> notes;
};

// Each throws the plugin's Error, or its DeviceUnfit. `accelerator` is the call's device, if that is open.
Forecast estimate(const AlgorithmPlugin& plugin, const Request& request, int workers,
                  const trivet_device* accelerator = nullptr);
Outcome run(const AlgorithmPlugin& plugin, const Request& request, const trivet_device& device);
// Null if the plugin prepares nothing. The state keeps the request's inputs alive; the device must outlive
// it.
std::shared_ptr<void> prepare(const AlgorithmPlugin& plugin, const Request& request,
                              const trivet_device& device);

}  // namespace trivet::core
