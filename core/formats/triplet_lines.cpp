#include "core/formats/triplet_lines.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/triplets.hpp"
#include "core/formats/entry_lines.hpp"

namespace trivet::files {
namespace {

struct Form {
  char separator = kBlanks;
  Index columns = 0;
};

// Enough to be no square table of three or five columns, and to meet a decimal comma if there are any.
constexpr Index kLinesJudged = 64;
constexpr std::size_t kHeadBytes = 16 << 10;

std::optional<Form> form_of(std::string_view text) {
  const bool cut = text.size() > kHeadBytes;
  text = text.substr(0, cut ? text.find_last_of("\r\n", kHeadBytes) + 1 : text.size());
  Form form;
  Index lines = 0;
  while (!text.empty() && lines < kLinesJudged) {
    std::string line(trimmed(take_line(text)));
    if (line.empty() || line.front() == '%' || line.front() == '#') continue;
    if (lines == 0 && (line == "0,1,2" || line == "0,1,2,3,4")) return std::nullopt;  // may be pandas' header
    if (lines == 0 && std::ranges::count(line, ',') > 1) form.separator = ',';
    const Index commas = std::ranges::count(line, ',');
    std::ranges::replace(line, form.separator, ' ');
    const auto words = words_in(line);
    if (lines++ == 0) form.columns = std::ssize(words);
    const auto is_plain = [](std::string_view word) { return read_fortran_number(word).has_value(); };
    if (commas != (form.separator == ',' ? form.columns - 1 : 0)) return std::nullopt;
    if (std::ssize(words) != form.columns || !std::ranges::all_of(words, is_plain)) return std::nullopt;
  }
  const bool fits = form.columns == kTripletColumns || form.columns == kFreedomColumns;
  return fits && lines > kFreedomColumns ? std::optional(form) : std::nullopt;
}

// A file that was cut within its last number would give another value. Fortran and C spell every value at one
// length, and end the last line too.
void refuse_cut_value(const Source& source) {
  constexpr std::size_t kLeastSpelling = 10;  // as in 1.2345e+06
  std::string_view text = source.text;
  std::array<std::string_view, 4> values;  // from the last line up, without their signs
  for (std::string_view& value : values) {
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    value = text.substr(text.find_last_of(" \t,") + 1);
    value.remove_prefix(value.starts_with('-') ? 1 : 0);
    text = text.substr(0, text.find_last_of("\r\n") + 1);
  }
  const auto is_longer = [&](std::string_view value) {
    return value.size() == values[1].size() &&
           value.size() >= std::max(kLeastSpelling, values[0].size() + 1) &&
           value.find_first_of("eEdD") != std::string_view::npos;
  };
  if (std::all_of(values.begin() + 1, values.end(), is_longer)) {
    source.refuse(values[0].data(),
                  "the file ends within a number, so it is cut short. If it is whole, end its last line.");
  }
}

void read_three_columns(EntryScanner scanner, std::vector<Entry>& entries) {
  while (scanner.begin_entry()) {
    const std::int32_t row = scanner.index("row", 0, kLargestIndex) - 1;
    const std::int32_t column = scanner.index("column", 0, kLargestIndex) - 1;
    entries.push_back({row, column, scanner.value()});
    scanner.end_entry();
  }
}

std::vector<Freedom> read_five_columns(EntryScanner scanner, std::vector<Entry>& entries) {
  FreedomCoder coder;
  const auto next_code = [&] {
    const std::int32_t node = scanner.index("node", -kLargestIndex, kLargestIndex);
    return coder.code({node, scanner.index("degree of freedom", 0, kLargestIndex)});
  };
  while (scanner.begin_entry()) {
    const std::int32_t row = next_code();
    const std::int32_t column = next_code();
    entries.push_back({row, column, scanner.value()});
    scanner.end_entry();
  }
  return std::move(coder).finish();
}

}  // namespace

bool is_triplet_lines(std::string_view bytes) { return form_of(bytes).has_value(); }

Table read_triplet_lines(Contents contents, const ReadOptions& options, const Control& control) {
  const bool ends_line = Scanner::is_line_end(contents.bytes.view().back());
  const Source source = as_text(contents, "", control);
  const std::string_view body = without_lines(source.text, options.skip.value_or(0));
  const Form form = form_of(body).value_or(Form());
  if (!ends_line) refuse_cut_value(source);

  const auto pieces = cut_between_lines(body, control.piece_bytes);
  std::atomic<Index> lines = 0;
  for_each_piece(control, std::ssize(pieces),
                 [&](Index piece, int) { lines += count_line_ends(pieces[piece]); });
  Triplets triplets;
  triplets.freedoms.resize(form.columns == kFreedomColumns ? pieces.size() : 0);
  const auto read_piece = [&](Index piece, std::vector<Entry>& entries) {
    const EntryScanner scanner(source, pieces[piece], form.separator);
    if (triplets.freedoms.empty()) return read_three_columns(scanner, entries);
    triplets.freedoms[piece] = read_five_columns(scanner, entries);
  };
  EntryRuns listed =
      read_entry_runs(source, std::ssize(pieces), lines, csr_bytes(2 * lines), control, read_piece);
  contents.bytes = {};
  triplets.runs = std::move(listed.runs);
  return table_of_triplets(source.name, std::move(triplets), options, control);
}

}  // namespace trivet::files
