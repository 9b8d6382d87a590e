// What a run gives back. It points into the host's catalog, so the host must outlive it.
#pragma once

#include "core/binding/binding.hpp"

namespace trivet::core {

struct StepResult {
  std::string name;
  const Declaration* declaration = nullptr;
  std::filesystem::path plugin;
  std::string backend;
  std::string device;
  std::map<std::string, std::vector<Scalar>> parameters;  // defaults included
  std::vector<Binding> inputs;
  // Those that were made, by their declared names. Each value carries its role.
  std::map<std::string, Data> outputs;
  std::vector<std::pair<std::string, Scalar>> figures;
  double seconds = 0;                                  // of the whole step, without reading files
  std::vector<std::pair<std::string, double>> phases;  // start, transfer, then the plugin's own
  std::vector<std::string> notes;
};

struct RunResult {
  std::filesystem::path pipeline;  // empty if there was no file
  int threads = 1;                 // of each rank
  int ranks = 1;
  std::vector<Data> inputs;
  std::vector<StepResult> steps;
  std::vector<std::filesystem::path> written;
  double read_seconds = 0;
  double write_seconds = 0;
  double seconds = 0;
};

// How many rows each cluster of an output of clusters has.
std::vector<Index> cluster_sizes(const Value& labels);

// The role of the tree that a report draws: the condensed one, where a step has both.
trivet_role drawn_tree(const Declaration& declaration);

// The outputs that are shown as one table: the step's spectrum, then what it made for each value. None if
// there is no spectrum.
std::vector<const Output*> spectrum_columns(const StepResult& step);

// A step's outputs in the user's terms: with their rows, their row numbers mapped back, and their centers.
// Throws Failure if one breaks its declaration.
std::map<std::string, Data> adopt_outputs(const StepPlan& step, const std::vector<Binding>& inputs,
                                          const std::map<std::string, Value>& made,
                                          const files::Control& control);

}  // namespace trivet::core
