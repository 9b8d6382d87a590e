// Decides what of the user's data a report may hold, since a page is passed on where the data are not.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "core/pipeline/plan.hpp"
#include "core/run/result.hpp"

namespace trivet::report {

// A column is private if any input lists its name in `exclude`. A step may still be given it by name, or by
// matching another table's columns; whatever that step makes, and steps make of that, is then private too.
class Disclosure {
 public:
  Disclosure(const core::Plan& plan, const core::RunResult& result);

  [[nodiscard]] bool is_private(const core::Binding& input) const;
  [[nodiscard]] bool is_private(const core::StepResult& step) const;

  // The columns of which whole rows may be shown: none that is private, and of an input with `columns` only
  // those and its `id`.
  [[nodiscard]] std::vector<Index> shown_columns(const files::Table& table) const;

 private:
  [[nodiscard]] bool is_private(const files::Table& table, Index column) const;

  std::set<std::string> names_;  // of private columns, in small letters
  std::set<std::pair<const files::Table*, Index>> columns_;
  std::set<const files::Table*> outputs_;
  std::map<const files::Table*, std::set<Index>> chosen_;
};

}  // namespace trivet::report
