#include "core/plugin/declaration_rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <set>

namespace trivet::core {
namespace {

// The commands, and the other kinds of plugin.
constexpr std::string_view kTakenNames =
    "run|check|list|devices|describe|compare|new|verify|help|device|transport";
// A step's own keys, the flags of a run, and the reading options.
constexpr std::string_view kTakenKeys =
    "name|algorithm|backend|"
    "threads|device|memory|set|save|out|report|plugin_dir|mpi|quiet|json|print_pipeline|help|version|"
    "columns|exclude|id|categorical|header|separator|decimal|encoding|skip|missing";

void check_names(const std::vector<std::string>& names, std::string_view taken) {
  const std::vector<std::string> reserved = split(taken, '|');
  std::set<std::string> seen;
  for (std::string name : names) {
    if (!is_name(name)) throw BadInput(fmt::format("\"{}\" is not a name", name));
    std::ranges::replace(name, '-', '_');
    if (std::ranges::count(reserved, name) != 0)
      throw BadInput(fmt::format("the name \"{}\" belongs to the host", name));
    if (!seen.insert(name).second) throw BadInput(fmt::format("it declares \"{}\" twice", name));
  }
}

void check_inputs_named(const Declaration& declaration, const std::string& owner, const std::string& field) {
  for (const std::string& name : split(field, '|')) {
    if (find_named(declaration.inputs, name) == nullptr)
      throw BadInput(fmt::format("\"{}\" refers to the input \"{}\", which is not declared", owner, name));
  }
}

void check(const Declaration& declaration, const Input& input) {
  if (input.form < TRIVET_FORM_POINTS || input.form > TRIVET_FORM_TREE)
    throw BadInput(fmt::format("the input \"{}\" has an unknown form", input.name));
  for (const std::string* field : {&input.instead_of, &input.rows_of, &input.columns_of})
    check_inputs_named(declaration, input.name, *field);
  const std::vector<std::string> condition = split(input.table_when, '=');
  if (!condition.empty() &&
      (condition.size() != 2 || find_named(declaration.parameters, condition[0]) == nullptr))
    throw BadInput(fmt::format("the table_when of \"{}\" is not PARAMETER=CHOICE", input.name));
}

void check(const Parameter& parameter) {
  if (parameter.type < TRIVET_INTEGER || parameter.type > TRIVET_TEXT)
    throw BadInput(fmt::format("the parameter \"{}\" has an unknown type", parameter.name));
  if (parameter.fallback && to_abi(*parameter.fallback).type != parameter.type)
    throw BadInput(fmt::format("the default of \"{}\" has another type", parameter.name));
}

void check(const Declaration& declaration, const Output& output) {
  check_inputs_named(declaration, output.name, output.rows_of);
  for (const std::string& inputs : split(output.refers_to, ','))
    check_inputs_named(declaration, output.name, inputs);
  if (output.role != TRIVET_ROLE_ROW_NUMBERS && output.refers_to.find(',') != std::string::npos)
    throw BadInput(fmt::format("\"{}\" holds no row numbers, so it refers to one input", output.name));
  const bool refers = output.role == TRIVET_ROLE_ROW_NUMBERS || output.role == TRIVET_ROLE_CENTERS ||
                      output.role == TRIVET_ROLE_TREE || output.role == TRIVET_ROLE_GRAPH ||
                      output.role == TRIVET_ROLE_CONDENSED_TREE;
  if (refers && output.refers_to.empty())
    throw BadInput(fmt::format("the role of \"{}\" needs refers_to", output.name));
}

}  // namespace

bool is_name(std::string_view text) {
  const auto fits = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; };
  return !text.empty() && std::isalpha(static_cast<unsigned char>(text[0])) != 0 &&
         std::ranges::all_of(text, fits);
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t begin = 0; !text.empty() && begin <= text.size();) {
    const std::size_t end = std::min(text.find(separator, begin), text.size());
    parts.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return parts;
}

bool accepts(const Input& input, trivet_kind kind) {
  // Where a plugin names none, these are all that it can know. Its form chooses among the dense ones.
  constexpr std::uint32_t kFirstDenseKinds = TRIVET_KIND_BIT(TRIVET_VECTOR) | TRIVET_KIND_BIT(TRIVET_MATRIX) |
                                             TRIVET_KIND_BIT(TRIVET_TABLE) | TRIVET_KIND_BIT(TRIVET_SQUARE) |
                                             TRIVET_KIND_BIT(TRIVET_CONDENSED);
  const std::uint32_t first =
      input.form == TRIVET_FORM_SPARSE ? TRIVET_KIND_BIT(TRIVET_SPARSE) : kFirstDenseKinds;
  return ((input.kinds != 0 ? input.kinds : first) & TRIVET_KIND_BIT(kind)) != 0;
}

std::string fault_of(const Declaration& declaration) {
  try {
    check_names({declaration.name}, kTakenNames);
    check_names(names_of(declaration.parameters, names_of(declaration.inputs)), kTakenKeys);
    check_names(names_of(declaration.outputs), "");
    check_names(names_of(declaration.figures), "");
    for (const Input& input : declaration.inputs) check(declaration, input);
    for (const Parameter& parameter : declaration.parameters) check(parameter);
    for (const Output& output : declaration.outputs) check(declaration, output);
    return "";
  } catch (const BadInput& error) {
    return error.what();
  }
}

}  // namespace trivet::core
