// What a front end says about a run, besides the pipeline.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "trivet/error.hpp"

namespace trivet::core {

// Which outputs are made besides those that a file or a later step needs.
enum class Extras {
  kNone,
  kSummary,  // the small ones that a summary shows
  kReport,   // and those that a report draws
  kAll,      // but those whose role says that they are made only on request
};

struct PreparedStep;

struct RunOptions {
  std::filesystem::path out;    // the folder of the output files; by default the working directory
  int device = 0;               // which of an accelerator's devices
  std::optional<Index> memory;  // what a step may use beyond its inputs; by default, what is free
  Extras extras = Extras::kNone;
  std::set<std::string> outputs;  // further ones to make, each as STEP.OUTPUT
  // What `prepare` made of a plan that differs from this run's only in what is marked TRIVET_VARIES.
  std::shared_ptr<const PreparedStep> prepared;
  // These two are called often, from any thread. True from `stop` ends the run with Stopped.
  std::function<bool()> stop;
  std::function<void(const std::string& step, const char* stage, double done, double total)> progress;
  // Told, whenever it changes, what a message would say about the output files if the run ended now.
  std::function<void(const std::string& account)> files_changed;
};

}  // namespace trivet::core
