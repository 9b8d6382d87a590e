// A pipeline that has been checked against what the plugins declare. No data has been read.
#pragma once

#include <map>

#include "core/base/options.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/plugin/catalog.hpp"

namespace trivet::core {

inline constexpr int kMostThreads = 4096;  // beyond any machine's cores, and within what a process may start

// Checked values by key, with the place of each that was given.
struct Settings {
  std::map<std::string, std::vector<Scalar>> values;
  std::map<std::string, std::string> places;

  [[nodiscard]] std::vector<std::string> texts(const std::string& key) const;
  template <class T>
  [[nodiscard]] std::optional<T> one(const std::string& key) const {
    const auto found = values.find(key);
    return found != values.end() ? std::optional(std::get<T>(found->second.front())) : std::nullopt;
  }
};

struct InputPlan {
  std::string name;
  std::string place;  // of the path
  std::filesystem::path path;
  std::optional<files::Frame> value;  // instead of a path
  Settings options;                   // the reading options that were given
};

// INPUT, INPUT.COLUMN or STEP.OUTPUT.
struct Reference {
  std::string source;
  std::string part;
  std::optional<std::size_t> step;  // the position of the source, if it is a step
  std::string place;

  [[nodiscard]] std::string text() const { return part.empty() ? source : source + "." + part; }
};

// One of a step's inputs.
struct Argument {
  std::string name;
  trivet_form form = TRIVET_FORM_POINTS;  // under the step's parameters
  Reference reference;
  bool may_be_vector = false;  // though its form is a sparse matrix
  bool may_be_edges = false;   // as it is a graph
};

struct BackendName {
  std::string name;  // empty for auto
  std::string place;
};

struct StepPlan {
  std::string name;
  std::string place;
  const Declaration* declaration = nullptr;  // the catalog's
  BackendName backend;
  std::vector<Argument> arguments;  // in the order declared
  Settings parameters;              // defaults included

  // Of inputs such as "queries|points", the first that the step was given; else null.
  [[nodiscard]] const Argument* first_given(const std::string& inputs) const;
};

struct OutputPlan {
  std::filesystem::path path;  // relative to the output folder
  std::string place;
  bool confined = true;  // to that folder, as all are that a pipeline file names
  std::vector<Reference> parts;
  std::size_t last_step = 0;  // it is written when this one ends
};

struct Plan {
  std::filesystem::path file;
  BackendName backend;
  std::optional<int> threads;
  std::vector<InputPlan> inputs;
  std::vector<StepPlan> steps;
  std::vector<OutputPlan> outputs;
  bool keywords = false;  // as in Pipeline

  // How this user would name a key, and set an option: `missing = "drop"` in a file, `--missing drop` as a
  // flag.
  [[nodiscard]] std::string spell_key(std::string key) const;
  [[nodiscard]] std::string spell_option(const std::string& key, const std::string& value) const;
};

// Throws BadInput at the first mistake, with its place and the nearest valid name.
Plan make_plan(const Pipeline& pipeline, Catalog& catalog);

// The pipeline file that states the same run from any folder.
std::string to_toml(const Plan& plan);

}  // namespace trivet::core
