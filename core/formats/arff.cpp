// The rows of ARFF are delimited text but for their quotes, so the file is respelt as CSV, line for line, and
// read as that.
#include "core/formats/arff.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/formats/delimited/delimited.hpp"

namespace trivet::files {
namespace {

bool is_comment(std::string_view line) { return line.empty() || line.starts_with('%'); }

bool declares(std::string_view line, std::string_view keyword) {
  return lowercase(line.substr(0, keyword.size())) == keyword;
}

// Moves the first word of `line`, which is in quotes or runs up to one of `ends`, into a quoted CSV cell.
void respell_word(const Source& source, std::string_view& line, std::string_view ends, std::string& csv) {
  const char* begin = line.data();
  const bool quoted = line.starts_with('\'') || line.starts_with('"');
  const std::string_view word = quoted ? line.substr(1) : trimmed(line.substr(0, line.find_first_of(ends)));
  csv += '"';
  std::size_t at = 0;
  for (; at < word.size() && !(quoted && word[at] == line.front()); ++at) {
    if (quoted && word[at] == '\\' && at + 1 < word.size()) ++at;
    csv.append(word[at] == '"' ? 2 : 1, word[at]);
  }
  csv += '"';
  if (quoted && at == word.size()) source.refuse(begin, "a quote opens a value of ARFF, and does not close.");
  line = trimmed(line.substr(quoted ? at + 2 : word.size()));
}

void respell_row(const Source& source, std::string_view line, std::size_t width, std::string& csv) {
  const char* begin = line.data();
  if (line.starts_with('{'))
    source.refuse(begin, "this is sparse ARFF. Convert it with Weka's filter SparseToNonSparse.");
  const std::string_view ends = width == 1 || line.find(',') != std::string_view::npos ? "," : " \t";
  std::size_t values = 0;
  for (; !is_comment(line); ++values) {
    if (values > 0) csv += ',';
    respell_word(source, line, ends, csv);
    if (line.starts_with(',')) line = trimmed(line.substr(1));
  }
  if (values != width) {
    source.refuse(begin, fmt::format("this row has {}, but the ARFF header declares {}.",
                                     counted(static_cast<Index>(values), "value"), width));
  }
}

struct Attributes {
  std::string names;  // as a line of CSV
  std::vector<bool> numeric;
  Index lines = 0;  // above @data
};

Attributes take_attributes(const Source& source, std::string_view& text, Index skipped) {
  constexpr std::string_view kAttribute = "@attribute";
  Attributes attributes{.lines = skipped};
  for (; !text.empty(); ++attributes.lines) {
    std::string_view line = trimmed(take_line(text));
    if (declares(line, "@data") && !attributes.numeric.empty()) return attributes;
    if (is_comment(line) || declares(line, "@relation")) continue;
    if (!declares(line, kAttribute)) source.refuse(line.data(), "ARFF has an @attribute here.");
    line = trimmed(line.substr(kAttribute.size()));
    if (!attributes.names.empty()) attributes.names += ',';
    respell_word(source, line, " \t{", attributes.names);
    if (declares(line, "relational"))
      source.refuse(
          line.data(),
          "this is multi-instance ARFF. Convert it with Weka's filter MultiInstanceToPropositional.");
    attributes.numeric.push_back(declares(line, "numeric") || declares(line, "real") ||
                                 declares(line, "integer"));
  }
  throw BadInput(fmt::format("{}: the ARFF file ends before @data.", source.name));
}

}  // namespace

bool is_arff(std::string_view bytes) {
  while (!bytes.empty()) {
    if (const std::string_view line = trimmed(take_line(bytes)); !is_comment(line))
      return declares(line, "@relation");
  }
  return false;
}

Table read_arff(Contents contents, const ReadOptions& options, const Control& control) {
  const Source source = as_text(contents, options.encoding, control);
  std::string_view text = without_lines(source.text, options.skip.value_or(0));
  const Attributes attributes = take_attributes(source, text, options.skip.value_or(0));
  std::string csv = std::string(attributes.lines, '\n') + attributes.names + '\n';
  for (; !text.empty(); csv += '\n') {
    check_stop(control);
    const std::string_view line = trimmed(take_line(text));
    if (!is_comment(line)) respell_row(source, line, attributes.numeric.size(), csv);
  }
  std::vector<std::string> gaps = options.gaps.value_or(std::vector<std::string>());
  gaps.emplace_back("?");
  contents = load(source.name, csv, control);
  Table table = read_delimited(std::move(contents),
                               {.header = true,
                                .separator = ",",
                                .decimal = ".",
                                .skip = attributes.lines,
                                .gaps = std::move(gaps),
                                .empty_rows = EmptyRows::kSkip},
                               control);
  table.notes = {"read as ARFF"};
  for (Index column = 0; column < table.width(); ++column) {
    if (!attributes.numeric[column]) table.make_categorical(column);
  }
  return table;
}

}  // namespace trivet::files
