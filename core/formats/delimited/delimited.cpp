#include "core/formats/delimited/delimited.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/column_rules.hpp"
#include "core/formats/delimited/delimited_text.hpp"
#include "core/formats/delimited/layout.hpp"

namespace trivet::files {
namespace {

constexpr double kGap = std::numeric_limits<double>::quiet_NaN();

// A column's cells that are not numbers.
struct NonNumbers {
  Index gaps = 0;  // placeholders too
  Index words = 0;
  Index truths = 0;     // among the words
  Index word_like = 0;  // the gaps that would be words among words, such as "NA" in quotes
  std::string_view first_word;
};

// Whole records, and the rows of the table that are set aside for them.
struct Piece {
  std::string_view text;
  Index first_row = 0;
  Index room = 0;  // a bound: some lines hold no row
  Index rows = 0;
  Index skipped = 0;                     // empty rows and comments
  Index skipped_last = 0;                // those of them that follow its last row
  const char* first_in_doubt = nullptr;  // of the skipped lines that may be rows of gaps
};

// Cuts between lines, then joins again the few cuts that fell within a quoted cell.
std::vector<Piece> cut_between_records(const Layout& layout, const Control& control) {
  const auto parts = cut_between_lines(layout.body, control.piece_bytes);
  const char separator = layout.dialect.separator;
  std::vector<Index> lines(parts.size());
  std::vector<char> opens(parts.size());
  for_each_piece(control, std::ssize(parts), [&](Index i, int) {
    lines[i] = count_line_ends(parts[i]);
    opens[i] = static_cast<char>(ends_within_quotes(parts[i], separator, false));
  });
  std::vector<Piece> pieces;
  bool within = false;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (!within) pieces.push_back({.text = parts[i].substr(0, 0)});
    Piece& piece = pieces.back();
    piece.text = {piece.text.data(), piece.text.size() + parts[i].size()};
    piece.room += lines[i];
    within = within ? ends_within_quotes(parts[i], separator, true) : opens[i] != 0;
  }
  Index rows = 0;
  for (Piece& piece : pieces) {
    // A row has at least a byte for each cell; one more place takes a short row until it is refused.
    piece.room = std::min(piece.room, std::ssize(piece.text) / layout.least_width + 1);
    piece.first_row = std::exchange(rows, rows + piece.room);
  }
  return pieces;
}

// Whether a line of so many empty cells is what a program writes for a row of gaps.
bool may_be_gaps(const Source& source, const Layout& layout, std::string_view line, Index cells) {
  // Python's csv module on Windows ends every line with CR CR LF.
  const bool doubled_end = line == "\r\n" && line.data() != source.text.data() && line.data()[-1] == '\r';
  if (layout.width == 1) return !doubled_end;
  if (layout.dialect.separator == kBlanks && cells == 1)
    return std::ranges::count(line, ' ') + 1 == layout.width;
  return cells >= std::max<Index>(layout.least_width, 2);
}

// One worker's reader of rows.
class RowReader {
 public:
  RowReader(const Source& source, const Layout& layout)
      : source_(&source), layout_(&layout), tallies_(layout.width) {}

  [[nodiscard]] const std::vector<NonNumbers>& tallies() const { return tallies_; }

  void read(Piece& piece, double* cells, const char** row_starts) {
    Scanner scanner(piece.text, layout_->dialect.separator);
    Index row = piece.first_row;
    Index skipped = 0;
    Index skipped_before_row = 0;
    while (!scanner.done()) {
      if (skip_if_no_row(scanner, piece)) {
        ++skipped;
        continue;
      }
      skipped_before_row = skipped;
      row_starts[row] = scanner.position();
      read_row(scanner, cells + row++ * layout_->width);
    }
    piece.rows = row - piece.first_row;
    piece.skipped = skipped;
    piece.skipped_last = skipped - skipped_before_row;
  }

 private:
  bool skip_if_no_row(Scanner& scanner, Piece& piece) {
    const char* start = scanner.position() + (*scanner.position() == '"' ? 1 : 0);
    if ((*start >= '0' && *start <= '9') || begins_as_word({start, 1})) return false;
    Scanner ahead = scanner;
    const RawCell first = ahead.cell();
    if (!first.text.empty() && !first.text.starts_with('#')) return false;
    ahead = scanner;
    ahead.record(record_);
    if (std::ranges::any_of(record_, &RawCell::broken)) return false;
    if (filled_width(record_) > 0) {
      if (!is_comment(record_, layout_->dialect.separator, layout_->width)) return false;
    } else if (layout_->width == 1 && first.quoted) {
      return false;  // as pandas writes a gap in a single column
    } else if (may_be_gaps(*source_, *layout_, {scanner.position(), ahead.position()}, std::ssize(record_))) {
      if (scanner.position() < layout_->gaps_end) return false;
      if (piece.first_in_doubt == nullptr) piece.first_in_doubt = scanner.position();
    }
    scanner = ahead;
    return true;
  }

  void read_row(Scanner& scanner, double* cells) {
    const char* begin = scanner.position();
    const Index width = layout_->width;
    const Dialect& dialect = layout_->dialect;
    // Between commas, a decimal comma stands only within quotes.
    const char decimal = dialect.notation.decimal == dialect.separator ? '\0' : dialect.notation.decimal;
    const bool has_numeric_marks = !dialect.gaps.numbers().empty();
    Index column = 0;
    bool more = true;
    for (; more && column < width; ++column, more = scanner.next_cell()) {
      scanner.skip_padding();
      double value = 0;
      const char* start = scanner.position();
      const char* end = *start == '"' ? start : read_plain_number(start, scanner.end(), decimal, value);
      if (end != start && scanner.ends_cell(*end) && !std::isnan(value) && !has_numeric_marks) {
        scanner.move_to(end);
      } else {
        value = read_other(scanner, column);
      }
      cells[column] = value;
    }
    // Blanks alone, which are one cell here, are a row of gaps if they were not skipped.
    if (column < layout_->least_width && !Scanner::is_line_end(begin[std::strspn(begin, " \t")]))
      refuse_width(begin);
    for (; column < width; ++column) {
      cells[column] = kGap;
      ++tallies_[column].gaps;
    }
    for (; more; more = scanner.next_cell()) {
      if (!scanner.cell().text.empty()) refuse_width(begin);
    }
  }

  [[gnu::noinline]] double read_other(Scanner& scanner, Index column) {
    NonNumbers& tally = tallies_[column];
    const char* begin = scanner.position();
    const RawCell cell = scanner.cell();
    if (cell.broken) source_->refuse(begin, kBrokenQuote);
    const GapMarks& gaps = layout_->dialect.gaps;
    if (!begins_as_word(cell.text) || gaps.are_stated()) {
      const auto number = read_number(cell.text, layout_->dialect.notation);
      if (number && !std::isnan(*number) && std::ranges::count(gaps.numbers(), *number) == 0) return *number;
      if (gaps.among_numbers(cell.text)) {
        ++tally.gaps;
        tally.word_like += (cell.quoted || gaps.are_stated()) && !gaps.among_words(cell, column) ? 1 : 0;
        return kGap;
      }
    }
    if (tally.words++ == 0) tally.first_word = cell.text;
    const auto truth = read_truth(cell.text);
    tally.truths += truth ? 1 : 0;
    return truth.value_or(kGap);
  }

  [[noreturn]] void refuse_width(const char* begin) {
    const char separator = layout_->dialect.separator;
    Scanner scanner(source_->text.substr(begin - source_->text.data()), separator);
    scanner.record(record_);
    const Index cells = std::ssize(record_);
    if (!scanner.done()) scanner.record(record_);
    const bool stepped = std::abs(std::ssize(record_) - cells) == 1 && std::ssize(record_) != layout_->width;
    const std::string between = separator == kBlanks ? "blanks"
                                : separator == '\t'  ? "tabs"
                                                     : excerpt({&separator, 1});
    const char* cure =
        stepped ? "If these are a triangle of distances, set skip to the number of lines above it."
        : cells > layout_->width ? "Put quotes around a cell that holds the separator, or set separator."
                                 : "Complete the row or remove it, or set separator.";
    source_->refuse(begin, fmt::format("this row has {} between {}, but the table has {}. {}",
                                       counted(cells, "cell"), between, layout_->width, cure));
  }

  const Source* source_;
  const Layout* layout_;
  std::vector<NonNumbers> tallies_;
  std::vector<RawCell> record_;
};

std::vector<NonNumbers> add_tallies(const std::vector<RowReader>& readers) {
  std::vector<NonNumbers> sums(readers.front().tallies().size());
  for (const RowReader& reader : readers) {
    for (std::size_t column = 0; column < sums.size(); ++column) {
      const NonNumbers& part = reader.tallies()[column];
      NonNumbers& sum = sums[column];
      if (part.words > 0 && (sum.words == 0 || part.first_word.data() < sum.first_word.data())) {
        sum.first_word = part.first_word;
      }
      sum.gaps += part.gaps;
      sum.words += part.words;
      sum.truths += part.truths;
      sum.word_like += part.word_like;
    }
  }
  return sums;
}

// Closes the room that was left by lines with no row, and by the columns past `columns`.
void close_up(const std::vector<Piece>& pieces, Index width, Index columns, double* cells,
              const char** starts) {
  Index row = 0;
  for (const Piece& piece : pieces) {
    if (row == piece.first_row && columns == width) {
      row += piece.rows;
      continue;
    }
    for (Index from = piece.first_row; from < piece.first_row + piece.rows; ++from, ++row) {
      std::memmove(cells + row * columns, cells + from * width, columns * sizeof(double));
      starts[row] = starts[from];
    }
  }
}

// Spreadsheets leave separators at the ends of lines, which make columns with neither name nor cells.
Index real_columns(const Layout& layout, const std::vector<NonNumbers>& tallies, Index rows) {
  Index columns = layout.width;
  while (columns > layout.least_width && tallies[columns - 1].gaps == rows) --columns;
  return columns;
}

// Above a row, a line that may be a row of gaps decides that row's number.
void weigh_empty_rows(Table& table, const DelimitedText& text, const Layout& layout,
                      const std::vector<Piece>& pieces) {
  if (layout.empty_rows == EmptyRows::kSkip || table.rows() == 0) return;
  const auto doubted =
      std::ranges::find_if(pieces, [](const Piece& piece) { return piece.first_in_doubt != nullptr; });
  if (doubted == pieces.end()) {
    std::vector<RawCell> last;
    text.split_row(table.rows() - 1, last);
    table.ends_in_empty_rows = filled_width(last) == 0;
    return;
  }
  if (doubted->first_in_doubt < text.row_starts.back()) {
    text.source.refuse(
        doubted->first_in_doubt,
        R"(this row is empty, so it may be a row of gaps or no row at all. Set missing = "drop" )"
        R"(to keep its place in the results, or empty_rows = "skip" to pass over it.)");
  }
  table.ends_in_empty_rows = true;
  table.notes.emplace_back("skipped the empty rows at the end");
}

// An editor or a spreadsheet counts these lines, so the numbers of later rows differ from theirs.
void note_skipped_lines(Table& table, const std::vector<Piece>& pieces) {
  Index skipped = 0;
  Index among_rows = 0;
  for (const Piece& piece : pieces) {
    skipped += piece.skipped;
    if (piece.rows > 0) among_rows = skipped - piece.skipped_last;
  }
  if (among_rows == 0) return;
  table.notes.push_back(
      fmt::format("skipped {} among the rows, as empty or comments; results have no row for them",
                  counted(among_rows, "line")));
}

void name_columns(Table& table, const Layout& layout) {
  table.has_header = !layout.names.empty();
  table.columns.resize(table.cells.columns);
  for (Index column = 0; table.has_header && column < table.cells.columns; ++column)
    table.columns[column].name = layout.names[column];
  std::string& last = table.columns.back().name;
  for (std::size_t at = 0; (at = last.rfind(kRemarkMark)) != std::string::npos; last.resize(at))
    table.remarks.insert(table.remarks.begin(), last.substr(at + kRemarkMark.size()));
  table.index_names();
  table.columns.front().row_names = layout.row_names;
}

void classify_columns(Table& table, const DelimitedText& text, const std::vector<NonNumbers>& found) {
  std::vector<Tally> tallies;
  for (Index c = 0; c < table.width(); ++c)
    tallies.push_back({table.rows() - found[c].gaps - found[c].words, found[c].words, found[c].truths});
  const bool any_words = std::ranges::any_of(tallies, [](const Tally& tally) { return tally.words > 0; });
  std::vector<RawCell> cells;
  for (Index row = 0; any_words && row < table.rows(); row += sampling_step(table.rows())) {
    text.split_row(row, cells);
    for (Index c = 0; c < std::min(std::ssize(cells), table.width()); ++c) {
      const std::string_view cell = cells[c].text;
      if (std::isnan(table.cells(row, c)) && !text.dialect.gaps.among_numbers(cell))
        tallies[c].sampled_words.emplace_back(cell);
    }
  }
  for (Index c = 0; c < table.width(); ++c) {
    classify_column(table.columns[c], tallies[c]);
    if (table.columns[c].kind == ColumnKind::kEmpty && found[c].word_like > 0) table.make_categorical(c);
  }
}

}  // namespace

Table read_delimited(Contents contents, const ReadOptions& options, const Control& control) {
  const auto text = std::make_shared<DelimitedText>();
  text->contents = std::move(contents);
  const Source& source = text->source = as_text(text->contents, options.encoding, control);
  const Layout layout = find_layout(source, options);
  text->dialect = layout.dialect;
  text->padded_names = layout.padded_names;

  auto pieces = cut_between_records(layout, control);
  const Index room = pieces.empty() ? 0 : pieces.back().first_row + pieces.back().room;
  check_memory(8.0 * static_cast<double>(room * (layout.width + 1)) + static_cast<double>(source.text.size()),
               source.name, control);
  Table table{.name = source.name, .text = text, .notes = layout.notes};
  table.cells = new_matrix(TRIVET_FLOAT64, room, layout.width, source.name, control);
  double* cells = table.cells.cells<double>().data();
  text->row_starts.resize(room);
  std::vector readers(workers_for(control, std::ssize(pieces)), RowReader(source, layout));
  for_each_piece(control, std::ssize(pieces), [&](Index i, int worker) {
    readers[worker].read(pieces[i], cells, text->row_starts.data());
  });

  Index rows = 0;
  for (const Piece& piece : pieces) rows += piece.rows;
  const auto tallies = add_tallies(readers);
  const Index columns = real_columns(layout, tallies, rows);
  close_up(pieces, layout.width, columns, cells, text->row_starts.data());
  text->row_starts.resize(rows);
  table.cells.rows = rows;
  table.cells.columns = table.cells.row_stride = columns;

  weigh_empty_rows(table, *text, layout, pieces);
  note_skipped_lines(table, pieces);
  name_columns(table, layout);
  for (const NonNumbers& tally : tallies) text->first_words.push_back(tally.first_word);
  classify_columns(table, *text, tallies);
  return table;
}

}  // namespace trivet::files
