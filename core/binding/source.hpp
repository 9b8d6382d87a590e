// Data that steps read, with what the user said about its columns.
#pragma once

#include <set>

#include "core/binding/data.hpp"
#include "core/pipeline/plan.hpp"

namespace trivet::core {

enum class Missing { kError, kDrop, kKeep };

struct Source {
  Data data;
  bool is_input = false;
  bool in_memory = false;
  bool states_header = false;  // the option `header` is set
  std::vector<Index> columns;  // empty for all
  std::set<Index> excluded;
  std::set<Index> named;  // on their own, by some step
  std::optional<Index> id;
  bool gives_points = false;  // its own options decide which columns some step takes as points
  bool takes_text = false;    // some step computes with its text columns
  Missing missing = Missing::kError;
};

// Reads an input, and finds every column that the plan names in it.
Source load_source(const Plan& plan, const InputPlan& input, const files::Control& control);

// Whether a file is one column of whole numbers that begins with 0, which is also pandas' header for it. Only
// another input's number of rows can tell.
bool may_have_zero_for_header(const files::Table& table);

// The column that a reference to the source names. Throws BadInput at `place`, with the nearest name.
Index find_column(const files::Table& table, const std::string& name, const std::string& place);
// The same, or all the columns of a frame's column of vectors.
std::vector<Index> find_columns(const files::Table& table, const std::string& name, const std::string& place);

}  // namespace trivet::core
