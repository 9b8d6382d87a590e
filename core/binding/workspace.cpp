#include "core/binding/workspace.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/wording.hpp"
#include "core/binding/given_alone.hpp"
#include "core/binding/triplets.hpp"
#include "core/data/numbers.hpp"
#include "core/formats/delimited/sample.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

const Input& declared(const StepPlan& step, const Argument& argument) {
  return *find_named(step.declaration->inputs, argument.name);
}

// The earlier argument whose columns this one is matched to, or null.
const Argument* column_leader(const StepPlan& step, const Argument& argument) {
  const Argument* leader = step.first_given(declared(step, argument).columns_of);
  return leader != nullptr && leader < &argument ? leader : nullptr;
}

std::string binding_key(const StepPlan& step, const Argument& argument) {
  const Argument* leader = column_leader(step, argument);
  return fmt::format("{} {} {}\n{}", argument.name, argument.form, argument.reference.text(),
                     leader != nullptr ? binding_key(step, *leader) : "");
}

// Beside labels that are text, such as True, False and Unknown, truths are compared as text too.
void spell_truths_among_text(std::vector<Binding>& inputs, const files::Control& control) {
  const auto spells_truths = [](const Binding& input) {
    return input.form == TRIVET_FORM_LABELS && input.value.table[0].is_text() &&
           std::ranges::any_of(*input.value.table[0].dictionary,
                               [](const std::string& text) { return files::read_truth(text).has_value(); });
  };
  if (std::ranges::none_of(inputs, spells_truths)) return;
  for (Binding& input : inputs) {
    if (input.form != TRIVET_FORM_LABELS || !input.value.table[0].truths) continue;
    TableColumn text = input.data.table->column_as_text(input.columns.used.front(), control);
    text.name = input.value.table[0].name;
    input.value.table[0] = std::move(text);
  }
}

}  // namespace

bool waits_for_a_step(const StepPlan& step, const Argument& argument) {
  const Argument* leader = column_leader(step, argument);
  return argument.reference.step || (leader != nullptr && waits_for_a_step(step, *leader));
}

Workspace::Workspace(const Plan& plan, files::Control control, HeldInputs held)
    : plan_(plan),
      control_(std::move(control)),
      sources_(std::move(held.sources)),
      bindings_(std::move(held.bindings)) {
  std::vector<Source*> fresh;
  for (const InputPlan& input : plan.inputs) {
    if (!sources_.contains(input.name))
      fresh.push_back(&sources_.emplace(input.name, load_source(plan, input, control_)).first->second);
  }
  for (Source* source : fresh) mark_columns_given_alone(*source, sources_, plan, control_);
  settle_triplets(plan, sources_);
  for (const StepPlan& step : plan.steps) bind_early(step);
}

void Workspace::bind_early(const StepPlan& step) {
  for (const Argument& argument : step.arguments) {
    if (waits_for_a_step(step, argument)) continue;
    const Argument* partner = step.first_given(declared(step, argument).rows_of);
    const Binding& bound = binding(step, argument);
    if (partner != nullptr && !waits_for_a_step(step, *partner))
      check_alignment(bound, binding(step, *partner), argument.reference.place, control_);
  }
  refuse_doubtful_zeros(step);
}

// A first line that may be a row or a header is a row if an input that is in no doubt has as many.
void Workspace::refuse_doubtful_zeros(const StepPlan& step) const {
  const auto is_in_doubt = [&](const Argument& argument) {
    if (argument.reference.step || argument.form == TRIVET_FORM_DISTANCES) return false;
    const Source& given = source(argument.reference);
    return !given.states_header && given.data.table->rows() > files::kFewRows + 1 &&
           may_have_zero_for_header(*given.data.table);
  };
  const auto follows = [&](const Argument& a, const Argument& b) {
    return step.first_given(declared(step, a).rows_of) == &b;
  };
  for (const Argument& argument : step.arguments) {
    const auto settles = [&](const Argument& other) {
      return (follows(argument, other) || follows(other, argument)) && !is_in_doubt(other);
    };
    if (!is_in_doubt(argument) || std::ranges::any_of(step.arguments, settles)) continue;
    refuse(data(argument.reference).table->locate(0),
           "the first row is a bare 0, as a header from pandas is. Set header = true if it names the column, "
           "or header = false if it is data.");
  }
}

const Source& Workspace::source(const Reference& reference) const {
  const auto found = sources_.find(reference.step ? reference.text() : reference.source);
  if (found != sources_.end()) return found->second;
  const Output* output = find_named(plan_.steps[*reference.step].declaration->outputs, reference.part);
  refuse(reference.place, fmt::format("with these inputs and parameters, {} does not make {} ({}).",
                                      reference.source, reference.part, output->help));
}

std::vector<Data> Workspace::inputs() const {
  std::vector<Data> result;
  for (const InputPlan& input : plan_.inputs) result.push_back(sources_.at(input.name).data);
  return result;
}

std::optional<Index> Workspace::rows_in_file(const Reference& reference) {
  if (!reference.step) return data(reference).table->rows();
  const StepPlan& step = plan_.steps[*reference.step];
  const Argument* followed = step.first_given(find_named(step.declaration->outputs, reference.part)->rows_of);
  for (const StepPlan* taker = &step; followed != nullptr;) {
    if (!waits_for_a_step(*taker, *followed)) return binding(*taker, *followed).rows.origin->rows;
    const Reference& earlier = followed->reference;
    if (followed->form != TRIVET_FORM_TREE || !earlier.step) return rows_in_file(earlier);
    // A tree stands for the rows that it was made from.
    taker = &plan_.steps[*earlier.step];
    followed = taker->first_given(find_named(taker->declaration->outputs, earlier.part)->refers_to);
  }
  return std::nullopt;
}

const Binding& Workspace::binding(const StepPlan& step, const Argument& argument) {
  const std::string key = binding_key(step, argument);
  if (const auto found = bindings_.find(key); found != bindings_.end()) return found->second;
  const Argument* leader = column_leader(step, argument);
  const Binding* matched = leader != nullptr ? &binding(step, *leader) : nullptr;
  Binding made = make_binding(plan_, argument, source(argument.reference), matched, control_);
  return bindings_.emplace(key, std::move(made)).first->second;
}

std::vector<Binding> Workspace::bind(const StepPlan& step) {
  std::vector<Binding> bound;
  for (const Argument& argument : step.arguments) bound.push_back(binding(step, argument));
  spell_truths_among_text(bound, control_);
  // A row that one input lacks goes from its partner, and then from that one's other partners.
  for (bool changed = true; std::exchange(changed, false);) {
    for (std::size_t i = 0; i < bound.size(); ++i) {
      const Argument* partner = step.first_given(declared(step, step.arguments[i]).rows_of);
      if (partner == nullptr) continue;
      Binding& other = bound[partner - step.arguments.data()];
      check_alignment(bound[i], other, step.arguments[i].reference.place, control_);
      changed |= align(bound[i], other, control_);
    }
  }
  return bound;
}

void Workspace::add(const Data& output) { sources_.insert_or_assign(output.name, Source{output}); }

HeldInputs Workspace::hold(const StepPlan& step) {
  HeldInputs held;
  for (const Argument& argument : step.arguments) {
    if ((declared(step, argument).flags & TRIVET_VARIES) != 0) continue;
    held.sources.emplace(argument.reference.source, source(argument.reference));
    held.bindings.emplace(binding_key(step, argument), binding(step, argument));
  }
  return held;
}

}  // namespace trivet::core
