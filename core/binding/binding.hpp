// Turns the user's data into what a plugin declared that it takes.
#pragma once

#include "core/binding/columns.hpp"

namespace trivet::core {

struct GapCount {
  std::string column;
  Index rows = 0;
};

// One of a step's inputs as the plugin sees it, and how it came about.
struct Binding {
  std::string name;  // the declared input's
  trivet_form form = TRIVET_FORM_POINTS;
  Data data;  // what it was made from
  Value value;
  Rows rows;             // that the value's rows stand for; of a tree, the leaves
  ColumnChoice columns;  // of `data`; none for distances and sparse matrices
  std::vector<GapCount> gaps;
  std::vector<std::string> notes;

  // Where a cell of `value` lies in the user's terms. Either number may be -1.
  [[nodiscard]] std::string locate(Index row, Index column) const;
};

// `leader` is the binding whose columns it must match, if any.
Binding make_binding(const Plan& plan, const Argument& argument, const Source& source, const Binding* leader,
                     const files::Control& control);

// Plugins get truths as 0 and 1. Where a step's labels were truths, this makes an output's classes so again.
void restore_truths(Value& output, const std::vector<Binding>& inputs);

// Throws BadInput unless the two have rows that can be paired.
void check_alignment(const Binding& a, const Binding& b, const std::string& place,
                     const files::Control& control);

// Leaves in both only the rows that both have. Says whether either lost any.
bool align(Binding& a, Binding& b, const files::Control& control);

}  // namespace trivet::core
