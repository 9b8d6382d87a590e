// Tells a table's title, header and data apart. Where that would be a guess, it asks the user.
#include "core/files/layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "core/files/text.hpp"
#include "trivet/error.hpp"

namespace trivet::files {
namespace {

constexpr std::string_view kStateHeader =
    "Set header = true if it names the columns, or header = false if it is data.";

bool is_fraction(const RawCell& cell) { return cell.text.find_first_of(".,") != std::string_view::npos; }

// What a record has above the table's number columns.
struct Evidence {
  Index words = 0;
  std::vector<double> numbers;
};

class LayoutFinder {
 public:
  LayoutFinder(const Source& source, const ReadOptions& options)
      : source_(source), options_(options), sample_(sample_table(source, options)), width_(sample_.width) {
    if (sample_.typical.empty()) {
      throw BadInput(fmt::format("{}: the file has no rows.", source.name));
    }
    for (Index column = 0; column < width_; ++column) {
      numeric_.push_back(holds_numbers(column));
    }
    for (const std::size_t row : sample_.typical) {
      filled_ = std::max(filled_, filled_width(cells(row)));
    }
  }

  Layout find() {
    const std::size_t top = top_row();
    const bool header = options_.header ? *options_.header : is_header(top);
    Layout layout{.dialect = sample_.dialect, .width = width_, .least_width = filled_};
    if (header) {
      name_columns(top, layout);
    } else if (const auto comment = header_in_comment(top)) {
      layout.names = *comment;
    }
    pass_preamble(top, header, layout);
    const Record& record = sample_.records[top];
    layout.body = source_.text.substr((header ? record.end : record.begin) - source_.text.data());
    return layout;
  }

 private:
  [[nodiscard]] const std::vector<RawCell>& cells(std::size_t row) const {
    return sample_.records[row].cells;
  }

  [[nodiscard]] std::optional<double> number(const RawCell& cell) const {
    return is_gap(cell.text) ? std::nullopt
                             : read_number(cell.text, {sample_.dialect.notation.decimal, true});
  }

  [[nodiscard]] bool is_word(const RawCell& cell) const {
    return !is_gap(cell.text) && !is_placeholder(cell.text) && !number(cell);
  }

  [[nodiscard]] bool holds_numbers(Index column) const {
    Index numbers = 0;
    Index words = 0;
    for (const std::size_t row : sample_.typical) {
      numbers += number(cells(row)[column]) ? 1 : 0;
      words += is_word(cells(row)[column]) ? 1 : 0;
    }
    return numbers > 0 && numbers >= words;
  }

  [[nodiscard]] bool all_text() const {
    return std::find(numeric_.begin(), numeric_.end(), true) == numeric_.end();
  }

  // Whether every full row below `row` passes the test in `column`.
  template <class Test>
  [[nodiscard]] bool all_below(std::size_t row, Index column, Test test) const {
    return std::all_of(
        sample_.records.begin() + static_cast<std::ptrdiff_t>(row) + 1, sample_.records.end(),
        [&](const Record& r) { return std::ssize(r.cells) != width_ || test(r.cells[column]); });
  }

  // Row names are words, or in quotes, or whole numbers that ascend.
  [[nodiscard]] bool has_row_names_below(std::size_t row) const {
    double previous = -1;
    return all_below(row, 0, [&](const RawCell& cell) {
      const double value = number(cell).value_or(previous);
      const bool ascends = value > std::exchange(previous, value) && !is_fraction(cell);
      return ascends || cell.quoted || is_word(cell);
    });
  }

  // R's write.table leaves the column of row names out of the header.
  [[nodiscard]] bool lacks_first_name(std::size_t row) const {
    const auto& names = cells(row);
    if (std::ssize(names) + 1 != width_ || filled_ != width_ || filled_width(names) + 1 != width_ ||
        row + 1 == sample_.records.size() || sample_.records[row + 1].after_empty_row ||
        std::ssize(cells(row + 1)) != width_ || names.front().text.starts_with('#')) {
      return false;
    }
    const RawCell& first = cells(row + 1).front();
    const bool decimal_comma =
        width_ == 2 && sample_.dialect.separator == ',' && !first.quoted && number(first);
    return !decimal_comma && has_row_names_below(row) && evidence(row + 1).words == 0 &&
           std::all_of(names.begin(), names.end(), [&](const RawCell& c) { return c.quoted || is_word(c); });
  }

  [[nodiscard]] bool is_wide(std::size_t row) const {
    const bool fits = std::ssize(cells(row)) >= filled_ && filled_width(cells(row)) <= width_;
    return (fits && !is_comment(cells(row), sample_.dialect.separator, width_)) || lacks_first_name(row);
  }

  [[nodiscard]] Evidence evidence(std::size_t row) const {
    Evidence found;
    const auto& record = cells(row);
    const Index shift = std::ssize(record) < filled_ ? 1 : 0;
    for (Index i = 0; i < std::ssize(record) && i + shift < width_; ++i) {
      if (!numeric_[i + shift]) {
        continue;
      }
      const auto value = number(record[i]);
      const bool marked = value && record[i].quoted && !cells(sample_.typical.back())[i + shift].quoted;
      found.words += is_word(record[i]) || marked ? 1 : 0;
      if (value && !marked) {
        found.numbers.push_back(*value);
      }
    }
    return found;
  }

  // The header, or with none the first row of data. Of the wide rows above the first clean one, the header is
  // that with the most names; of equals, the first after an empty row or a comment.
  [[nodiscard]] std::size_t top_row() const {
    std::optional<std::size_t> top;
    Index most = 0;
    for (std::size_t row = 0; row <= sample_.typical.front() && !options_.skip; ++row) {
      if (!is_wide(row)) {
        continue;
      }
      const auto& record = cells(row);
      const auto entries =
          std::count_if(record.begin(), record.end(), [](auto& c) { return !c.text.empty(); });
      const bool titled = top && most <= 1 && is_title(*top);
      if (all_text() && (entries > 1 || filled_ == 1) && !record.front().text.starts_with("# ")) {
        return row;
      }
      const Evidence found = evidence(row);
      const bool apart = sample_.records[row].after_empty_row;
      if (!found.numbers.empty()) {
        return top && !(titled && apart) ? *top : row;
      }
      const bool after_comment = top && cells(*top).front().text.starts_with('#');
      if (!top || found.words > most || (found.words == most && most > 0 && (apart || after_comment))) {
        top = row;
        most = found.words;
      }
    }
    return top.value_or(options_.skip ? first_uncommented() : sample_.typical.front());
  }

  [[nodiscard]] std::size_t first_uncommented() const {
    std::size_t row = 0;
    while (row < sample_.typical.front() && is_comment(cells(row), sample_.dialect.separator, width_)) {
      ++row;
    }
    return row;
  }

  // A spreadsheet pads a title with empty cells.
  [[nodiscard]] bool is_title(std::size_t row) const {
    return filled_ > 1 && filled_width(cells(row)) == 1 && is_word(cells(row).front());
  }

  [[nodiscard]] bool is_header(std::size_t top) const {
    if (lacks_first_name(top)) {
      return true;
    }
    if (is_counting(top)) {
      return counting_is_header(top);
    }
    if (all_text()) {
      return !recurs(top);
    }
    if (cells(top).front().text.empty() && filled_width(cells(top)) > 1 && names_rows(top)) {
      return true;
    }
    const auto [words, numbers] = evidence(top);
    // Years and wavelengths name columns, and they ascend.
    const bool ascend =
        std::adjacent_find(numbers.begin(), numbers.end(), std::greater_equal()) == numbers.end();
    if (words > 0 && std::ssize(numbers) > words && !ascend) {
      doubt(top, "has text among its numbers");
    }
    if (words == 0 && is_scale(numbers) && !is_scale(evidence(sample_.typical.back()).numbers)) {
      doubt(top, "counts in even steps, as years do");
    }
    return words > 0;
  }

  // Under an empty corner cell: words, or rows counted from 0 or 1.
  [[nodiscard]] bool names_rows(std::size_t top) const {
    const bool counted = top + 2 < sample_.records.size() && number(cells(top + 1).front()).value_or(2) <= 1;
    const bool distinct_words = top + 2 < sample_.records.size() && !numeric_.front() &&
                                cells(top + 1).front().text != cells(top + 2).front().text;
    return (counted || distinct_words) && has_row_names_below(top);
  }

  static bool is_scale(const std::vector<double>& numbers) {
    constexpr double kLeastYearOrWavelength = 100;
    if (numbers.size() < 3 || numbers[0] < kLeastYearOrWavelength || numbers[1] <= numbers[0]) {
      return false;
    }
    const double step = numbers[1] - numbers[0];
    return std::adjacent_find(numbers.begin(), numbers.end(),
                              [&](double a, double b) { return b - a != step; }) == numbers.end();
  }

  // Labels with no header: the first row's words all come again in their columns.
  [[nodiscard]] bool recurs(std::size_t top) const {
    for (Index column = 0; column < std::min(filled_, std::ssize(cells(top))); ++column) {
      if (all_below(top, column, [&](const RawCell& cell) { return cell.text != cells(top)[column].text; })) {
        return false;
      }
    }
    return true;
  }

  // The header that pandas gives nameless columns: 0, 1, 2, after an empty cell if the index is written.
  [[nodiscard]] bool is_counting(std::size_t row) const {
    const auto& record = cells(row);
    const Index first = record.front().text.empty() ? 1 : 0;
    for (Index i = first; i < filled_width(record); ++i) {
      if (record[i].text != std::to_string(i - first)) {
        return false;
      }
    }
    return filled_width(record) == filled_;
  }

  [[nodiscard]] bool counting_is_header(std::size_t top) const {
    const Index below = std::ssize(sample_.records) - static_cast<Index>(top) - 1;
    if (below == 0 || std::ssize(cells(top + 1)) < filled_) {
      return false;
    }
    // Above a column of text or of fractions, a bare count does not belong.
    bool foreign = cells(top).front().text.empty();
    for (Index column = 0; column < filled_; ++column) {
      foreign = foreign || all_below(top, column, [&](const RawCell& c) {
                  return is_word(c) || is_fraction(c) || is_gap(c.text);
                });
    }
    if (filled_ == 1) {
      return lone_zero_is_header(top, foreign);
    }
    const auto& next = cells(top + 1);
    const bool distances = next[0].text == "1" && next[1].text == "0" && below < filled_;
    // Five whole numbers hardly count from 0 by chance, unless the next row goes on counting.
    constexpr Index kBeyondChance = 5;
    if (!foreign && !distances && (filled_ < kBeyondChance || next[0].text == std::to_string(filled_))) {
      doubt(top, "counts from 0, as a header from pandas does");
    }
    return foreign || !distances;
  }

  // Many single columns begin with 0, so it takes more to call that a header.
  [[nodiscard]] bool lone_zero_is_header(std::size_t top, bool foreign) const {
    constexpr std::size_t kManyRows = 20;
    const bool points_on_whole_numbers =
        !all_below(top, 0, [](const RawCell& c) { return !c.text.ends_with(".0"); });
    if (foreign && (all_text() || points_on_whole_numbers)) {
      return true;
    }
    if (foreign && sample_.records.size() > top + kManyRows) {
      doubt(top, "is a bare 0 above fractions, as a header from pandas is");
    }
    return false;
  }

  [[noreturn]] void doubt(std::size_t top, std::string_view why) const {
    source_.refuse(sample_.records[top].begin, fmt::format("the first row {}. {}", why, kStateHeader));
  }

  void name_columns(std::size_t top, Layout& layout) const {
    const auto& record = cells(top);
    const bool shifted = lacks_first_name(top);
    if (!shifted && (std::ssize(record) < filled_ || filled_width(record) > width_)) {
      refuse_width(top);
    }
    layout.row_names = shifted || (record.front().text.empty() && filled_width(record) > 1);
    layout.least_width = std::max(filled_, filled_width(record));
    if (is_counting(top)) {
      layout.notes.emplace_back("the row that counts from 0 is taken for a header");
      return;
    }
    layout.names.resize(shifted ? 1 : 0);
    for (const RawCell& cell : record) {
      if (cell.broken) {
        source_.refuse(sample_.records[top].begin,
                       "a quote in the header does not close at the end of its cell.");
      }
      layout.names.push_back(cell.unescaped());
    }
    if (layout.names.front().starts_with("# ") && !record.front().quoted) {
      layout.names.front().erase(0, 2);  // numpy.savetxt writes its header as a comment
    }
    layout.names.resize(width_);
  }

  // "# x y z" just above rows that blanks separate, or "# x" above one column.
  [[nodiscard]] std::optional<std::vector<std::string>> header_in_comment(std::size_t top) const {
    if (top == 0 || options_.header || cells(top - 1).front().text != "#" ||
        std::ssize(cells(top - 1)) != width_ + 1) {
      return std::nullopt;
    }
    std::vector<std::string> names;
    for (const RawCell& cell : std::span(cells(top - 1)).subspan(1)) {
      if (!is_word(cell) || cell.text.ends_with(':')) {
        return std::nullopt;
      }
      names.push_back(cell.unescaped());
    }
    return names;
  }

  // A line above the table is skipped, unless it may be a damaged row or a header that does not fit.
  void pass_preamble(std::size_t top, bool header, Layout& layout) const {
    const bool blanks = sample_.dialect.separator == kBlanks;
    Index skipped = 0;
    for (std::size_t row = 0; row < top; ++row) {
      const auto& record = cells(row);
      if (record.front().text.starts_with('#') && (header || !is_wide(row))) {
        continue;
      }
      const bool wordless = std::none_of(record.begin(), record.end(), [&](auto& c) { return is_word(c); });
      const bool adjoins = row + 1 == top && !sample_.records[top].after_empty_row;
      const bool cut_number = width_ == 2 && sample_.dialect.separator == ',' && !header;
      const bool has_cells = (filled_width(record) > 1 && !blanks) || cut_number;
      if (record.front().broken || (!header && (wordless || (adjoins && has_cells)))) {
        refuse_width(row);
      }
      ++skipped;
    }
    if (skipped > 0) {
      layout.notes.push_back(fmt::format("the table begins at line {}; the text above it is skipped",
                                         line_at(source_.text, sample_.records[top].begin)));
    }
  }

  [[noreturn]] void refuse_width(std::size_t row) const {
    const bool comma = sample_.dialect.separator == ',' && std::ssize(cells(row)) < width_;
    source_.refuse(
        sample_.records[row].begin,
        fmt::format(
            "this line has {} cells, but the rows below have {}. Mend it, or set skip to the number of "
            "lines above the table{}.",
            cells(row).size(), width_, comma ? R"(, or decimal = "," if the commas are decimal)" : ""));
  }

  const Source& source_;
  const ReadOptions& options_;
  Sample sample_;
  Index width_;
  Index filled_ = 0;           // the width, less the columns at the end that typical rows leave empty
  std::vector<bool> numeric_;  // by column
};

}  // namespace

Layout find_layout(const Source& source, const ReadOptions& options) {
  return LayoutFinder(source, options).find();
}

}  // namespace trivet::files
