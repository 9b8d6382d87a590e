#include "core/run/dry_run.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/plugin/declaration_rules.hpp"
#include "core/run/backend_choice.hpp"
#include "core/run/step.hpp"

namespace trivet::core {
namespace {

// A value without its cells, and the user's rows that it stands for.
struct Shape {
  Value value;
  Rows rows;
};

// Pages that are only read take no memory.
Storage zeros(Index count) {
  void* cells = std::calloc(count + 1, sizeof(double));
  if (cells == nullptr) throw std::bad_alloc();
  return {cells, &std::free};
}

// What binding would make of the shape for an input of this form. None if it is not plain what that is.
std::optional<Value> stand_in(Value shape, trivet_form form) {
  const bool distances = shape.kind == TRIVET_SQUARE || shape.kind == TRIVET_CONDENSED;
  if ((form == TRIVET_FORM_SPARSE) != (shape.kind == TRIVET_SPARSE) ||
      (form == TRIVET_FORM_DISTANCES) != distances)
    return std::nullopt;
  if (form == TRIVET_FORM_LABELS || form == TRIVET_FORM_TABLE)
    return Value::table_of(shape.rows,
                           std::vector<TableColumn>(shape.columns, {"", TRIVET_FLOAT64, zeros(shape.rows)}));
  shape.data = zeros(1);  // with strides of 0, it is every cell
  if (form == TRIVET_FORM_SPARSE) {
    shape.row_offsets = zeros(shape.rows + 1);
    shape.column_indices = shape.data;
  } else if (!distances) {
    shape.kind = form == TRIVET_FORM_COLUMN ? TRIVET_VECTOR : TRIVET_MATRIX;
  }
  return shape;
}

class DryRun {
 public:
  DryRun(const Plan& plan, Workspace& workspace, Host& host, const RunOptions& options)
      : plan_(plan), workspace_(workspace), host_(host), options_(options) {}

  void check_made(const Reference& reference) const {
    // The workspace holds no output yet, so it words the refusal as in a run.
    if (unmade_.contains(reference.text())) static_cast<void>(workspace_.data(reference));
  }

  void check(const StepPlan& step) {
    for (const Argument& argument : step.arguments) check_made(argument.reference);
    for (const Output& output : step.declaration->outputs) {
      if (!output.rows_of.empty() && step.first_given(output.rows_of) == nullptr)
        unmade_.insert(step.name + "." + output.name);
    }
    const std::optional<std::vector<Binding>> inputs = bind(step);
    if (!inputs) return;
    // A stand-in has no place in the user's files.
    std::vector<Binding> read = *inputs;
    std::erase_if(read, [](const Binding& input) { return input.data.table == nullptr; });
    const Request request = request_for(plan_, step, *inputs, options_);
    std::optional<Forecast> forecast;
    in_users_terms(step, read,
                   [&] { forecast = forecast_step(plan_, step, request, host_, options_, held_bytes_); });
    if (!forecast) return;
    for (const Output& output : step.declaration->outputs) {
      const Argument* followed = step.first_given(output.rows_of.empty() ? output.refers_to : output.rows_of);
      note(step.name + "." + output.name, output, *forecast,
           followed != nullptr ? find_named(*inputs, followed->name) : nullptr,
           request.wanted->contains(output.name));
    }
  }

 private:
  void note(const std::string& name, const Output& output, const Forecast& forecast, const Binding* followed,
            bool wanted) {
    std::optional<Value> shape;
    if (const auto foretold = forecast.outputs.find(output.name); foretold != forecast.outputs.end()) {
      shape = foretold->second;
      unmade_.erase(name);
      if (!shape) unmade_.insert(name);
    } else if (followed != nullptr && !output.rows_of.empty() &&
               (is_clusters(output.role) || output.role == TRIVET_ROLE_CLASSES)) {
      shape = Value{.kind = TRIVET_VECTOR, .rows = followed->rows.size(), .columns = 1};
    }
    if (!shape) return;
    const bool has_rows = followed != nullptr && (!output.rows_of.empty() || output.role == TRIVET_ROLE_TREE);
    shapes_[name] = {*shape, has_rows ? followed->rows : all_rows_of({name, shape->rows})};
    if (wanted) held_bytes_ += shape->cell_count() * Index{sizeof(double)};
  }

  // The shape of an argument that waits for a step, or whose columns are matched to one that does.
  [[nodiscard]] std::optional<Shape> shape_of(const StepPlan& step, const Argument& argument,
                                              const std::vector<Binding>& earlier) const {
    if (argument.reference.step) {
      const auto found = shapes_.find(argument.reference.text());
      return found != shapes_.end() ? std::optional(found->second) : std::nullopt;
    }
    const Argument* leader =
        step.first_given(find_named(step.declaration->inputs, argument.name)->columns_of);
    const Rows& rows = workspace_.data(argument.reference).rows;
    return Shape{{.rows = rows.size(), .columns = find_named(earlier, leader->name)->value.columns}, rows};
  }

  std::optional<std::vector<Binding>> bind(const StepPlan& step) {
    const auto waits = [&](const Argument& argument) { return waits_for_a_step(step, argument); };
    if (std::ranges::none_of(step.arguments, waits)) return workspace_.bind(step);
    std::vector<Binding> inputs;
    for (const Argument& argument : step.arguments) {
      if (!waits(argument)) {
        inputs.push_back(workspace_.binding(step, argument));
        continue;
      }
      const std::optional<Shape> shape = shape_of(step, argument, inputs);
      const std::optional<Value> value = shape ? stand_in(shape->value, argument.form) : std::nullopt;
      if (!value) return std::nullopt;
      inputs.push_back({.name = argument.name, .value = *value, .rows = shape->rows});
    }
    for (const Argument& argument : step.arguments) {
      const Argument* partner =
          step.first_given(find_named(step.declaration->inputs, argument.name)->rows_of);
      if (partner == nullptr) continue;
      Binding& one = inputs[&argument - step.arguments.data()];
      Binding& other = inputs[partner - step.arguments.data()];
      check_alignment(one, other, argument.reference.place, workspace_.control());
      keep_as_many_rows(one, other);
      keep_as_many_rows(other, one);
    }
    return inputs;
  }

  // A run keeps the rows that both have, which are at most those of the shorter.
  static void keep_as_many_rows(Binding& input, const Binding& partner) {
    if (input.rows.size() <= partner.rows.size() || input.value.kind == TRIVET_SPARSE) return;
    input.rows = partner.rows;
    input.value.rows = partner.rows.size();
    if (!has_columns(input.value)) input.value.columns = input.value.rows;
  }

  const Plan& plan_;
  Workspace& workspace_;
  Host& host_;
  const RunOptions& options_;
  std::map<std::string, Shape> shapes_;  // by STEP.OUTPUT
  std::set<std::string> unmade_;
  Index held_bytes_ = 0;
};

}  // namespace

void dry_run(const Plan& plan, Workspace& workspace, Host& host, const RunOptions& options) {
  DryRun run(plan, workspace, host, options);
  for (const StepPlan& step : plan.steps) run.check(step);
  for (const OutputPlan& file : plan.outputs) {
    for (const Reference& part : file.parts) run.check_made(part);
  }
}

}  // namespace trivet::core
