#include "core/pipeline/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

template <class Number>
std::optional<Scalar> read_whole_of(const std::string& text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional<Scalar>(number)
                                                                  : std::nullopt;
}

// What a flag's text means for that type; the text itself if it means nothing.
Scalar read_as(trivet_type type, const std::string& text) {
  if (type == TRIVET_INTEGER) return read_whole_of<Index>(text).value_or(text);
  if (type == TRIVET_REAL) return read_whole_of<double>(text).value_or(text);
  const std::string word = files::lowercase(text);
  if (type == TRIVET_BOOLEAN && (word == "true" || word == "yes" || word == "1")) return true;
  if (type == TRIVET_BOOLEAN && (word == "false" || word == "no" || word == "0")) return false;
  return text;
}

std::string without_enclosing(std::string_view text, char open, char close) {
  const bool enclosed = text.size() >= 2 && text.front() == open && text.back() == close;
  return std::string(enclosed ? text.substr(1, text.size() - 2) : text);
}

// A list is typed as 2,3,4 or as TOML spells it.
std::vector<Scalar> read_flag(const Parameter& declared, const Setting& setting) {
  std::vector<Scalar> values;
  for (const Scalar& value : setting.values) {
    const auto& text = std::get<std::string>(value);
    const bool list = (declared.flags & TRIVET_LIST) != 0;
    for (const std::string& item : list ? split(without_enclosing(text, '[', ']'), ',') : std::vector{text})
      values.push_back(
          read_as(declared.type, without_enclosing(list ? files::trimmed(item) : item, '"', '"')));
  }
  return values;
}

bool is_allowed(const Parameter& declared, const Scalar& value) {
  const trivet_scalar scalar = to_abi(value);
  if (scalar.type != declared.type) return false;
  if (scalar.type == TRIVET_BOOLEAN) return true;
  if (scalar.type == TRIVET_TEXT) return std::get<std::string>(value).find('\0') == std::string::npos;
  const double number = scalar.type == TRIVET_REAL ? scalar.real : static_cast<double>(scalar.integer);
  return number >= declared.least && number <= declared.most;
}

void check(const Parameter& declared, const Scalar& value, const std::string& place) {
  const auto* text = std::get_if<std::string>(&value);
  if (!is_allowed(declared, value)) {
    const std::string found = text != nullptr ? "the text " + files::excerpt(*text) : spelt(value);
    const bool looks_whole = std::holds_alternative<double>(value) && declared.type == TRIVET_INTEGER &&
                             found.find_first_of(".en") == std::string::npos;
    refuse(place, fmt::format("{} must be {}; found {}{}.", declared.name, allowed_values(declared), found,
                              looks_whole ? ".0" : ""));
  }
  if (text != nullptr && !declared.choices.empty() && std::ranges::count(declared.choices, *text) == 0) {
    refuse(place, fmt::format("{} cannot be {}. {}", declared.name, files::excerpt(*text),
                              suggestion(*text, declared.choices)));
  }
}

}  // namespace

std::vector<Scalar> checked_values(const Parameter& declared, const Setting& setting) {
  std::vector<Scalar> values = setting.from_flag ? read_flag(declared, setting) : setting.values;
  if ((declared.flags & TRIVET_LIST) == 0 && setting.list)
    refuse(setting.place, fmt::format("{} takes one value, not a list.", declared.name));
  if (values.empty() && (declared.flags & TRIVET_OPTIONAL) == 0)
    refuse(setting.place, fmt::format("{} needs at least one value.", declared.name));
  for (Scalar& value : values) {
    if (declared.type == TRIVET_REAL && std::holds_alternative<Index>(value))
      value = static_cast<double>(std::get<Index>(value));
    check(declared, value, setting.place);
  }
  return values;
}

std::string checked_text(const Setting& setting) {
  return std::get<std::string>(checked_values({.name = setting.name, .type = TRIVET_TEXT}, setting).front());
}

std::string allowed_values(const Parameter& declared) {
  if (declared.type == TRIVET_BOOLEAN) return "true or false";
  if (declared.type == TRIVET_TEXT)
    return declared.choices.empty() ? "a text" : "one of " + joined(declared.choices);
  const char* noun = declared.type == TRIVET_INTEGER ? "a whole number" : "a number";
  const bool below = std::isfinite(declared.least);
  const bool above = std::isfinite(declared.most);
  if (below && above) return fmt::format("{} from {} to {}", noun, declared.least, declared.most);
  if (below) return fmt::format("{}, at least {}", noun, declared.least);
  return above ? fmt::format("{}, at most {}", noun, declared.most) : noun;
}

const std::vector<Parameter>& reading_options() {
  constexpr std::uint32_t kColumns = TRIVET_OPTIONAL | TRIVET_LIST;
  static const std::vector<Parameter> options{
      {"columns", "Compute with these columns, by name or number from 0", TRIVET_TEXT, kColumns},
      {"exclude", "Leave these columns out", TRIVET_TEXT, kColumns},
      {"id", "The column that names the rows", TRIVET_TEXT},
      {"categorical", "Columns that are text, though they hold numbers", TRIVET_TEXT, kColumns},
      {"header", "Whether the first row names the columns", TRIVET_BOOLEAN},
      {"separator", "One character, or comma, semicolon, tab or blank", TRIVET_TEXT},
      {"decimal", "The decimal mark, . or ,", TRIVET_TEXT},
      {"encoding", "Such as windows-1252 or utf-16; by default UTF-8", TRIVET_TEXT},
      {"gaps", "The file's own marks of a missing cell, such as -999", TRIVET_TEXT, kColumns},
      {.name = "skip", .help = "How many lines lie above the table", .least = 0},
      {.name = "empty_rows",
       .help = "What a line such as ,, is: skip (no row) or gaps (a row of them)",
       .type = TRIVET_TEXT,
       .choices = {"skip", "gaps"}},
      {.name = "first_index",
       .help = "Whether a matrix's bare triplets count from 0 or 1",
       .least = 0,
       .most = 1},
      {"triangle", "Whether bare triplets list one triangle of a symmetric matrix", TRIVET_BOOLEAN},
      {.name = "missing",
       .help = "What to do with rows that have gaps: error (the default), drop or keep",
       .type = TRIVET_TEXT,
       .choices = {"error", "drop", "keep"}}};
  return options;
}

}  // namespace trivet::core
