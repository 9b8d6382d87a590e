// Holds a run's inputs and its steps' outputs, and binds them to steps.
#pragma once

#include <map>

#include "core/binding/binding.hpp"

namespace trivet::core {

// Inputs that have been read and checked, for later runs to start from.
struct HeldInputs {
  std::map<std::string, Source> sources;
  std::map<std::string, Binding> bindings;
};

// Whether it is an output, or its columns are matched to one.
bool waits_for_a_step(const StepPlan& step, const Argument& argument);

class Workspace {
 public:
  // Reads every input, and binds all that does not wait for a step, so that bad data shows before any work.
  Workspace(const Plan& plan, files::Control control, HeldInputs held = {});

  [[nodiscard]] const files::Control& control() const { return control_; }
  // The input or output that is referred to, or whose column is. Throws BadInput if a step did not make it.
  [[nodiscard]] const Data& data(const Reference& reference) const { return source(reference).data; }
  [[nodiscard]] std::vector<Data> inputs() const;
  // How many rows it will have in a file, if it follows an input's.
  std::optional<Index> rows_in_file(const Reference& reference);

  // One of the step's inputs, before it is aligned with the others.
  const Binding& binding(const StepPlan& step, const Argument& argument);
  // The step's inputs, aligned, in the order of its arguments.
  std::vector<Binding> bind(const StepPlan& step);
  void add(const Data& output);
  // Those of the step's inputs that are not marked TRIVET_VARIES.
  HeldInputs hold(const StepPlan& step);

 private:
  [[nodiscard]] const Source& source(const Reference& reference) const;
  void bind_early(const StepPlan& step);
  void refuse_doubtful_zeros(const StepPlan& step) const;

  const Plan& plan_;
  files::Control control_;
  std::map<std::string, Source> sources_;
  std::map<std::string, Binding>
      bindings_;  // before alignment, and shared by the steps that ask for the same
};

}  // namespace trivet::core
