#include "core/binding/columns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/data/column_names.hpp"
#include "core/data/column_rules.hpp"
#include "core/data/gather.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

using files::ColumnKind;

// Saved centers end in the columns "cluster", which counts the rows, and "size". Either may bear its step's
// name, as in "groups.size".
bool describes_saved_centers(const files::Table& table, Index column) {
  const Index first = std::ssize(table.columns) - 2;
  const auto is_called = [&](Index c, const char* name) {
    return ("." + table.columns[c].name).ends_with(name);
  };
  if (!table.has_header || first < 1 || column < first) return false;
  if (!is_called(first, ".cluster") || !is_called(first + 1, ".size")) return false;
  for (Index row = 0; row < table.rows(); ++row) {
    if (table.cells(row, first) != static_cast<double>(row)) return false;
  }
  return true;
}

// Why a column that `columns` does not name is left out by default, or null.
const char* default_reason(const Source& source, Index column, trivet_form form) {
  const files::Column& facts = source.data.table->columns[column];
  const bool features = form == TRIVET_FORM_POINTS || form == TRIVET_FORM_TABLE;
  if (facts.row_names) return "row names";
  // The columns of distances are named after rows, so only the origin's own id is one.
  if (column == source.id ||
      (facts.id_like && (form != TRIVET_FORM_DISTANCES || column == source.data.rows.origin->id)))
    return "an id";
  if (features && source.named.contains(column)) return "named by a step";
  if (features && describes_saved_centers(*source.data.table, column)) return "added to saved centers";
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

// Of that name, in any letter case; else the one that is the same coordinate, as "lat" and "Latitude" are.
std::optional<Index> namesake(const files::Table& table, const std::string& name) {
  // `find` also takes a name such as "3" for a column's number.
  const std::optional<Index> found = table.find(name);
  if (found && files::lowercase(table.column_name(*found)) == files::lowercase(name)) return found;
  const std::string_view coordinate = files::coordinate_named(name);
  const auto is_same = [&](const files::Column& own) {
    return files::coordinate_named(own.name) == coordinate;
  };
  if (coordinate.empty() || std::ranges::count_if(table.columns, is_same) != 1) return std::nullopt;
  return std::ranges::find_if(table.columns, is_same) - table.columns.begin();
}

std::vector<Index> match_by_name(const files::Table& table, const Data& leader,
                                 const std::vector<Index>& used) {
  std::vector<Index> columns;
  for (const Index theirs : used) {
    const std::string name = leader.table->column_name(theirs);
    const bool in_place = theirs < std::ssize(table.columns) && table.column_name(theirs) == name;
    const std::optional<Index> found = in_place ? theirs : namesake(table, name);
    if (!found ||
        (!in_place && !files::coordinate_named(name).empty() && std::ranges::count(columns, *found) > 0)) {
      refuse(
          table.name,
          fmt::format("there is no column {}, which {} has. Add it here, or exclude it there. {}",
                      files::excerpt(name), leader.table->name, suggestion(name, names_of(table.columns))));
    }
    columns.push_back(*found);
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

void refuse_doubtful_columns(const Source& source, const ColumnChoice& choice, const Plan& plan) {
  const files::Table& table = *source.data.table;
  if (!source.is_input || !source.columns.empty() || choice.used.size() < 2 || choice.used.front() != 0)
    return;
  if (!files::may_number_the_rows(table)) return;
  refuse(table.name,
         fmt::format("column 0 has no name and counts the rows, so it may only number them. Leave it "
                     "out with {}, or keep it by listing the columns in {}.",
                     plan.spell_option("exclude", "0"), plan.spell_key("columns")));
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
