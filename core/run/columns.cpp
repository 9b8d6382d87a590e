#include "core/run/columns.hpp"

#include <fmt/core.h>

#include <unordered_map>

#include "core/files/text.hpp"
#include "core/pipeline/wording.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/run/gather.hpp"

namespace trivet::core {
namespace {

using files::ColumnKind;

// Why a column that `columns` does not name is left out by default, or null.
const char* default_reason(const Source& source, Index column, trivet_form form) {
  const files::Column& facts = source.data.table->columns[column];
  const bool features = form == TRIVET_FORM_POINTS || form == TRIVET_FORM_TABLE;
  if (facts.row_names) return "row names";
  if (column == source.id || facts.id_like) return "an id";
  if (features && source.named.contains(column)) return "named by a step";
  return facts.kind == ColumnKind::kEmpty ? "empty" : nullptr;
}

const char* reason_to_leave(const Source& source, Index column, trivet_form form) {
  if (source.excluded.contains(column)) return "excluded";
  const bool asked_for = !source.columns.empty();
  if (const char* reason = asked_for ? nullptr : default_reason(source, column, form)) return reason;
  const bool text = source.data.table->columns[column].kind == ColumnKind::kText;
  if (!text || form == TRIVET_FORM_TABLE || form == TRIVET_FORM_LABELS) return nullptr;
  // Text that `columns` names for no other purpose stays in, to be refused as not numbers.
  return asked_for && !source.takes_text && !source.named.contains(column) ? nullptr : "text";
}

ColumnChoice with_the_rest_left_out(ColumnChoice choice, Index width, const char* reason) {
  std::vector<bool> accounted(width);
  for (const Index column : choice.used) accounted[column] = true;
  for (const LeftOut& left : choice.left_out) accounted[left.column] = true;
  for (Index column = 0; column < width; ++column) {
    if (!accounted[column]) choice.left_out.push_back({column, reason});
  }
  return choice;
}

std::vector<Index> match_by_name(const files::Table& table, const Data& leader,
                                 const std::vector<Index>& used) {
  constexpr Index kSeveral = -1;
  std::unordered_map<std::string, Index> by_name;
  for (Index column = 0; column < std::ssize(table.columns); ++column) {
    const auto [entry, added] = by_name.try_emplace(files::lowercase(table.column_name(column)), column);
    if (!added) entry->second = kSeveral;
  }
  std::vector<Index> columns;
  for (const Index theirs : used) {
    const std::string name = leader.table->column_name(theirs);
    const auto found = by_name.find(files::lowercase(name));
    if (found == by_name.end()) {
      refuse(table.name, fmt::format("there is no column {}, which {} has. {}", files::excerpt(name),
                                     leader.table->name, suggestion(name, names_of(table.columns))));
    }
    const bool in_place = theirs < std::ssize(table.columns) && table.column_name(theirs) == name;
    columns.push_back(in_place ? theirs : found->second != kSeveral ? found->second : table.index_of(name));
  }
  return columns;
}

std::vector<Index> match_by_position(const Source& source, trivet_form form, const Data& leader,
                                     const std::vector<Index>& used) {
  const Index width = std::ssize(source.data.table->columns);
  // Centers stand for rows of the table that they were chosen from.
  ColumnSet whole{std::ssize(leader.table->columns), used};
  if (leader.centers && width != whole.width) whole = leader.centers->columns;
  std::vector<Index> own = choose_columns(source, form).used;
  const bool own_fit = own.size() == used.size();
  if (own_fit && !(source.columns.empty() && source.excluded.empty())) return own;
  if (width == whole.width) return whole.used;
  if (own_fit) return own;
  if (width == std::ssize(used)) return first_numbers(width);
  refuse(
      source.data.table->name,
      fmt::format(
          "it has {}, but {} gives {} of its {}. Columns are matched by position unless both have a header.",
          counted(width, "column"), leader.table->name, used.size(), whole.width));
}

}  // namespace

ColumnChoice choose_columns(const Source& source, trivet_form form) {
  const Index width = std::ssize(source.data.table->columns);
  ColumnChoice choice;
  for (const Index column : source.columns.empty() ? first_numbers(width) : source.columns) {
    if (const char* reason = reason_to_leave(source, column, form)) {
      choice.left_out.push_back({column, reason});
    } else {
      choice.used.push_back(column);
    }
  }
  return with_the_rest_left_out(std::move(choice), width, "not in columns");
}

ColumnChoice match_columns(const Source& source, trivet_form form, const Data& leader,
                           const std::vector<Index>& used) {
  const files::Table& table = *source.data.table;
  const bool by_name = table.has_header && leader.table->has_header;
  return with_the_rest_left_out(
      {by_name ? match_by_name(table, leader, used) : match_by_position(source, form, leader, used)},
      std::ssize(table.columns), "not matched");
}

}  // namespace trivet::core
