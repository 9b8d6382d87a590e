#include "core/binding/source.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/binding/remarks.hpp"
#include "core/binding/sparse.hpp"
#include "core/binding/triplets.hpp"
#include "core/formats/delimited/gap_marks.hpp"
#include "core/formats/read.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

// How the steps use an input.
struct Uses {
  bool distances = false;
  bool table = false;
  bool tree = false;
  bool records = false;  // some step takes its rows one by one, and so can drop them
  bool leading = false;  // its own options decide which columns some step computes with
  bool points = false;   // and those are points
  bool matrix = false;   // as a sparse matrix that is no graph
  bool rows = false;     // in some form whose shape does not show a lost row
  std::vector<Reference> columns;
};

Uses uses_of(const Plan& plan, const InputPlan& input) {
  Uses uses;
  for (const StepPlan& step : plan.steps) {
    for (const Argument& argument : step.arguments) {
      if (argument.reference.source != input.name) continue;
      if (!argument.reference.part.empty()) {
        uses.columns.push_back(argument.reference);
        uses.rows = true;
        continue;
      }
      const trivet_form form = argument.form;
      uses.distances |= form == TRIVET_FORM_DISTANCES;
      uses.tree |= form == TRIVET_FORM_TREE;
      uses.matrix |= form == TRIVET_FORM_SPARSE && !argument.may_be_edges;
      uses.rows |= form != TRIVET_FORM_SPARSE && form != TRIVET_FORM_DISTANCES && form != TRIVET_FORM_TREE;
      uses.table |= form == TRIVET_FORM_TABLE;
      uses.records |= form == TRIVET_FORM_POINTS || form == TRIVET_FORM_TABLE || form == TRIVET_FORM_NUMBERS;
      if (!find_named(step.declaration->inputs, argument.name)->columns_of.empty()) continue;
      uses.points |= form == TRIVET_FORM_POINTS || form == TRIVET_FORM_TABLE;
      uses.leading |= uses.points || form == TRIVET_FORM_NUMBERS;
    }
  }
  return uses;
}

Missing missing_of(const InputPlan& input) {
  const auto choice = input.options.one<std::string>("missing");
  return choice == "drop" ? Missing::kDrop : choice == "keep" ? Missing::kKeep : Missing::kError;
}

// Only a flag parts its list at commas. Elsewhere "-999,lost" would be one mark, which no cell matches.
std::optional<std::vector<std::string>> gap_marks_of(const InputPlan& input) {
  if (!input.options.values.contains("gaps")) return std::nullopt;
  std::vector<std::string> marks = input.options.texts("gaps");
  if (marks.size() == 1 && marks.front().find(',') != std::string::npos) {
    refuse(input.options.places.at("gaps"),
           fmt::format(R"({} may be one mark or several. Give gaps as a list such as ["-999", "lost"], with )"
                       R"(a point in any fraction; list a lone mark that has a comma beside "".)",
                       files::excerpt(marks.front())));
  }
  return marks;
}

// A call gives the marks to all its tables, but the caller's memory cannot be changed.
void refuse_gap_marks(const InputPlan& input, const files::Table& table, const files::Control& control) {
  const files::GapMarks marks(gap_marks_of(input), {});
  for (Index column = 0; marks.are_stated() && column < table.width(); ++column) {
    bool found = false;
    if (table.is_spelt(column))
      table.text->visit(column, control, [&](std::string_view text) { found |= marks.is_stated(text); });
    for (Index row = 0; !found && row < table.rows(); ++row)
      found = std::ranges::count(marks.numbers(), table.cells(row, column)) > 0;
    if (!found) continue;
    refuse(input.options.places.at("gaps"),
           fmt::format(
               "gaps lists the marks of a file, but {} is in memory and has one in {}. Replace it by NaN.",
               input.name, files::excerpt(table.column_name(column))));
  }
}

// The tree of a single row has no merges, and is the one input that may be empty.
std::shared_ptr<files::Table> take(const InputPlan& input, const Uses& uses, const files::Control& control) {
  const files::Frame& frame = *input.value;
  const Index columns = frame.whole ? frame.whole->columns : std::ssize(frame.columns);
  if ((frame.rows == 0 && !uses.tree) || columns == 0) {
    refuse(input.name, fmt::format("it is empty, with {} and {}.", counted(frame.rows, "row"),
                                   counted(columns, "column")));
  }
  if (frame.whole && frame.whole->kind == TRIVET_SPARSE) check_sparse(*frame.whole, input.name, control);
  auto table = std::make_shared<files::Table>(files::table_of_frame(input.name, frame, control));
  refuse_gap_marks(input, *table, control);
  return table;
}

// Where rows are dropped, a row of gaps keeps its place. Blank lines often end a file of labels, and no step
// drops its rows, so there they do not count.
files::EmptyRows empty_rows_of(const InputPlan& input, const Uses& uses) {
  using files::EmptyRows;
  if (const auto stated = input.options.one<std::string>("empty_rows"))
    return stated == "skip" ? EmptyRows::kSkip : EmptyRows::kGaps;
  if (missing_of(input) == Missing::kDrop && (uses.rows || uses.distances))
    return uses.records ? EmptyRows::kGaps : EmptyRows::kGapsAmongRows;
  return uses.rows ? EmptyRows::kInDoubt : EmptyRows::kSkip;
}

files::ReadOptions read_options_of(const InputPlan& input, const Uses& uses) {
  const Settings& options = input.options;
  const bool picks_columns = options.values.contains("columns") || options.values.contains("exclude");
  return {.header = options.one<bool>("header"),
          .separator = options.one<std::string>("separator").value_or(""),
          .decimal = options.one<std::string>("decimal").value_or(""),
          .encoding = options.one<std::string>("encoding").value_or(""),
          .skip = options.one<Index>("skip"),
          .gaps = gap_marks_of(input),
          .empty_rows = empty_rows_of(input, uses),
          .is_matrix = uses.matrix && !uses.rows && !picks_columns,
          .first_index = options.one<Index>("first_index"),
          .triangle = options.one<bool>("triangle")};
}

std::shared_ptr<files::Table> read(const InputPlan& input, const Uses& uses, const files::Control& control) {
  if (input.value) return take(input, uses, control);
  auto table =
      std::make_shared<files::Table>(files::read_table(input.path, read_options_of(input, uses), control));
  if (table->rows() == 0 && !uses.tree)
    refuse(table->name, table->is_array ? "the array has no rows." : "the file has a header but no rows.");
  return table;
}

// Flags give every table the same options, though queries and labels may lack a column that the points have.
bool is_meant_for_another(const Plan& plan, const InputPlan& input, const std::string& option,
                          const std::string& name) {
  return std::ranges::any_of(plan.inputs, [&](const InputPlan& other) {
    return &other != &input && std::ranges::count(other.options.texts(option), name) != 0;
  });
}

std::vector<Index> columns_in_option(const Plan& plan, const InputPlan& input, const std::string& option,
                                     const files::Table& table, bool leading) {
  std::vector<Index> columns;
  if (table.cells.kind == TRIVET_SPARSE) return columns;
  for (const std::string& name : input.options.texts(option)) {
    if (!leading && table.find_all(name).empty() && is_meant_for_another(plan, input, option, name)) continue;
    std::ranges::copy(find_columns(table, name, input.options.places.at(option)),
                      std::back_inserter(columns));
  }
  return columns;
}

// A column that is listed twice would count twice in every distance.
void refuse_repeats(std::vector<Index> columns, const files::Table& table, const InputPlan& input) {
  std::ranges::sort(columns);
  const auto repeated = std::ranges::adjacent_find(columns);
  if (repeated == columns.end()) return;
  refuse(input.options.places.at("columns"),
         fmt::format("{} is listed twice.", files::excerpt(table.column_name(*repeated))));
}

std::optional<Index> implied_id(const files::Table& table, const Uses& uses) {
  // The other columns of distances are named after rows, and "Valladolid" is no id.
  if (uses.distances && table.width() == table.rows() + 1)
    return table.columns.back().kind == files::ColumnKind::kText ? table.rows() : 0;
  if (uses.distances && table.width() == table.rows()) return std::nullopt;
  for (const auto mark : {&files::Column::id_like, &files::Column::row_names}) {
    const auto found = std::ranges::find(table.columns, true, mark);
    if (found != table.columns.end()) return found - table.columns.begin();
  }
  return std::nullopt;
}

}  // namespace

Index find_column(const files::Table& table, const std::string& name, const std::string& place) {
  if (const auto column = table.find(name)) return *column;
  const std::string advice = table.has_header ? suggestion(name, names_of(table.columns))
                                              : fmt::format("It has no header, and {}, numbered from 0.",
                                                            counted(std::ssize(table.columns), "column"));
  refuse(place, fmt::format("{} has no column {}. {}", table.name, files::excerpt(name), advice));
}

std::vector<Index> find_columns(const files::Table& table, const std::string& name,
                                const std::string& place) {
  std::vector<Index> columns = table.find_all(name);
  return columns.empty() ? std::vector{find_column(table, name, place)} : columns;
}

bool may_have_zero_for_header(const files::Table& table) {
  if (table.width() != 1 || table.rows() == 0 || !table.text || table.text->line_of(0) != 1) return false;
  for (Index row = 1; row < table.rows(); ++row) {
    if (table.cells(row, 0) != std::floor(table.cells(row, 0))) return false;
  }
  return table.cell_text(0, 0) == "0";
}

Source load_source(const Plan& plan, const InputPlan& input, const files::Control& control) {
  const Uses uses = uses_of(plan, input);
  const std::shared_ptr<files::Table> table = read(input, uses, control);
  const auto columns_in = [&](const std::string& option) {
    return columns_in_option(plan, input, option, *table, uses.leading);
  };
  Source source{.is_input = true,
                .in_memory = input.value.has_value(),
                .states_header = input.options.values.contains("header"),
                .columns = columns_in("columns"),
                .gives_points = uses.points,
                .takes_text = uses.table,
                .missing = missing_of(input)};
  refuse_repeats(source.columns, *table, input);
  for (const Index column : columns_in("exclude")) source.excluded.insert(column);
  for (const Index column : columns_in("id")) source.id = column;
  for (const Index column : columns_in("categorical")) table->make_categorical(column);
  for (const Reference& reference : uses.columns) {
    for (const Index column : find_columns(*table, reference.part, reference.place))
      source.named.insert(column);
  }
  const bool records = has_columns(table->cells) && !uses.distances;
  const std::optional<Index> id = source.id ? source.id : implied_id(*table, uses);
  Origin origin{table->name, table->rows(), table, id, records};
  origin.hides_id = !source.id && id && source.excluded.contains(*id);
  source.data = {input.name, table, all_rows_of(std::move(origin))};
  if (table->cells.kind == TRIVET_SPARSE) source.data.rows = nodes_in(*table).value_or(source.data.rows);
  if (uses.matrix && !uses.rows) take_triplets(source, read_options_of(input, uses), control);
  return source;
}

}  // namespace trivet::core
