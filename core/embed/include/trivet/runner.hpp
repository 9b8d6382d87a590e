// Runs pipelines from a C++ program. Link trivet::host. Every failure is a trivet::Error with a message for
// the user.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "trivet/scalar.hpp"
#include "trivet/views.hpp"

namespace trivet {

struct RunSettings {
  std::vector<std::string> set;  // as --set takes them, such as "groups.k=4" or "backend=tbb"
  // Arrays that stand in for the files of the inputs so named. They are borrowed as long as the results live.
  std::map<std::string, Array> inputs;
  std::filesystem::path out;   // the folder of the files written; by default the working directory
  std::function<bool()> stop;  // called often, from any thread; true ends the run with TRIVET_STOPPED
};

// Copies share their data.
class Results {
 public:
  // By a name such as "groups.labels", for an Array, Table, Distances or Sparse to view. It has a row for
  // each row that the step kept, and lives as long as the results.
  [[nodiscard]] const trivet_value& output(const std::string& name) const;
  // By a name such as "groups.loss".
  [[nodiscard]] Scalar figure(const std::string& name) const;
  [[nodiscard]] std::string summary() const;  // what the command prints
  [[nodiscard]] std::string record() const;   // what --json prints

 private:
  friend class Runner;
  struct State;
  explicit Results(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

namespace core {
class Host;
}

// Keeps plugins loaded and devices open between runs. Threads may share it.
class Runner {
 public:
  // These folders are searched first, as with --plugin-dir.
  explicit Runner(std::vector<std::filesystem::path> plugin_folders = {});

  Results run(const std::filesystem::path& pipeline, const RunSettings& settings = {}) const;

 private:
  std::shared_ptr<core::Host> host_;
};

}  // namespace trivet
