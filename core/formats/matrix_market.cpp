#include "core/formats/matrix_market.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/csr.hpp"
#include "core/data/numbers.hpp"
#include "core/formats/delimited/records.hpp"

namespace trivet::files {
namespace {

struct Header {
  SparseShape shape;
  bool dense = false;    // "array": values alone, column after column
  bool pattern = false;  // places alone; every value is 1
  Index entries = 0;
  const char* size_line = nullptr;
  std::string_view body;
  std::vector<std::string> remarks;
};

bool is_blank(char c) { return c == ' ' || c == '\t'; }

void read_banner(const Source& source, std::vector<std::string_view> given, Header& header) {
  const auto refuse = [&](std::string_view what) { source.refuse(source.text.data(), what); };
  given.resize(5);
  std::vector<std::string> words;
  std::transform(given.begin(), given.end(), std::back_inserter(words), lowercase);
  const auto expect = [&](int word, std::initializer_list<std::string_view> known) {
    if (std::find(known.begin(), known.end(), words[word]) == known.end()) {
      refuse(
          fmt::format("found {} where a word such as \"{}\" belongs.", excerpt(given[word]), *known.begin()));
    }
  };
  if (!words[0].ends_with("%matrixmarket")) {
    refuse(
        R"(a sparse matrix is read from Matrix Market, which begins like "%%MatrixMarket matrix coordinate real )"
        R"(symmetric". scipy.io.mmwrite and R's writeMM save one.)");
  }
  if (words[3] == "complex") refuse("the matrix is complex. Only real ones are read.");
  expect(1, {"matrix"});
  expect(2, {"coordinate", "array"});
  header.dense = words[2] == "array";
  header.pattern = words[3] == "pattern" && !header.dense;
  if (!header.pattern) expect(3, {"real", "double", "integer", "unsigned-integer"});
  expect(4, {"general", "symmetric", "skew-symmetric", "hermitian"});
  header.shape.mirror = words[4] == "general" ? 0 : words[4] == "skew-symmetric" ? -1 : 1;
}

void read_sizes(const Source& source, const std::vector<std::string_view>& words, Header& header) {
  const auto refuse = [&](std::string_view what) { source.refuse(header.size_line, what); };
  std::vector<Index> sizes;
  for (const std::string_view word : words) {
    const auto [end, error] = std::from_chars(word.begin(), word.end(), sizes.emplace_back());
    if (error != std::errc() || end != word.end() || sizes.back() < 0)
      refuse(excerpt(word) + " is not a size.");
  }
  if (sizes.size() != (header.dense ? 2 : 3)) {
    refuse(header.dense ? "this line should give rows and columns."
                        : "this line should give rows, columns and entries.");
  }
  const Index rows = header.shape.rows = sizes[0];
  const Index columns = header.shape.columns = sizes[1];
  constexpr Index kLargestOrder = std::numeric_limits<std::int32_t>::max();
  if (std::min(rows, columns) == 0) refuse("the matrix has no rows or no columns.");
  if (std::max(rows, columns) > kLargestOrder)
    refuse(fmt::format("the limit is {} rows or columns.", kLargestOrder));
  if (header.shape.mirror != 0 && rows != columns) refuse("a symmetric matrix must be square.");
  const Index triangle = rows * (rows + header.shape.mirror) / 2;
  header.entries = !header.dense ? sizes[2] : header.shape.mirror == 0 ? rows * columns : triangle;
  if ((std::max(rows, columns) - kMostEmptySparseRows) / 2 > header.entries) {
    refuse(fmt::format("{} entries leave more than {} rows or columns empty, which is the limit.",
                       header.entries, kMostEmptySparseRows));
  }
}

Header read_header(const Source& source) {
  constexpr std::size_t kLongestHeaderLine = 1024;  // as the format has it
  Header header{.body = source.text};
  const auto next_line = [&](bool banner) {
    while (!header.body.empty()) {
      header.size_line = header.body.data();
      const std::string_view line = take_line(header.body);
      if (line.starts_with(kMatrixMarketRemark))
        header.remarks.emplace_back(line.substr(kMatrixMarketRemark.size()));
      if (!trimmed(line).empty() && (banner || !trimmed(line).starts_with('%')))
        return words_in(line.substr(0, kLongestHeaderLine));
    }
    throw BadInput(fmt::format("{}: the file ends before it gives the size of a matrix.", source.name));
  };
  read_banner(source, next_line(true), header);
  read_sizes(source, next_line(false), header);
  return header;
}

// Reads the entries of whole lines. A line end follows every word, so no scan needs a test for the end.
class EntryReader {
 public:
  EntryReader(const Source& source, const Header& header, std::string_view lines)
      : source_(source), header_(header), at_(lines.data()), end_(lines.data() + lines.size()) {}

  void read(std::vector<Entry>& entries) {
    for (; at_ < end_; ++at_) {
      skip_blanks();
      if (*at_ == '%') skip_line();
      if (Scanner::is_line_end(*at_)) continue;
      Entry entry{0, 0, 1};
      if (!header_.dense) {
        entry.row = index("row", header_.shape.rows);
        entry.column = index("column", header_.shape.columns);
      }
      if (!header_.pattern) entry.value = value();
      if (*at_ == '%') skip_line();
      if (!Scanner::is_line_end(*at_)) refuse_word("is more than an entry of this kind of matrix has");
      entries.push_back(entry);
    }
  }

 private:
  static bool ends_word(char c) { return is_blank(c) || Scanner::is_line_end(c); }

  void skip_blanks() {
    while (is_blank(*at_)) ++at_;
  }

  void skip_line() {
    while (!Scanner::is_line_end(*at_)) ++at_;
  }

  [[nodiscard]] std::string_view word() const { return {at_, std::find_if(at_, end_, ends_word)}; }

  std::int32_t index(const char* what, Index count) {
    constexpr std::ptrdiff_t kMostDigits = 18;  // more could wrap around
    const char* end = at_;
    std::uint64_t number = 0;
    for (; *end >= '0' && *end <= '9'; ++end) number = 10 * number + (*end - '0');
    if (number - 1 >= static_cast<std::uint64_t>(count) || !ends_word(*end) || end - at_ > kMostDigits) {
      number = unusual_index(what, count);
      end = word().end();
    }
    at_ = end;
    skip_blanks();
    return static_cast<std::int32_t>(number - 1);
  }

  // numpy.savetxt and MATLAB write indices as reals.
  [[nodiscard, gnu::noinline]] Index unusual_index(const char* what, Index count) const {
    const double number = read_number(word(), {}).value_or(0);
    if (!(number >= 1 && number <= static_cast<double>(count)) || number != std::floor(number)) {
      refuse_word(fmt::format("is not a {} from 1 to {}", what, count));
    }
    return static_cast<Index>(number);
  }

  double value() {
    double number = 0;
    const char* end = read_plain_number(at_, end_, '.', number);
    if (end == at_ || !ends_word(*end) || !std::isfinite(number)) {
      number = unusual_value();
      end = word().end();
    }
    at_ = end;
    skip_blanks();
    return number;
  }

  // Fortran writes 1.5D+03 and 1.5Q+03, and 1.5-120 where the exponent has three digits.
  [[nodiscard, gnu::noinline]] double unusual_value() const {
    std::string text(word());
    const std::size_t mark = text.find_first_not_of("0123456789.", 1);
    if (mark != std::string::npos && text.find_first_of("dDqQ", mark) == mark) text[mark] = 'e';
    if (mark != std::string::npos && text.find_first_of("+-", mark) == mark && text.find('.') < mark)
      text.insert(mark, 1, 'e');
    const auto number = read_number(text, {});
    if (!number || !std::isfinite(*number)) refuse_word("is not a finite number");
    return *number;
  }

  [[noreturn]] void refuse_word(std::string_view what) const {
    source_.refuse(at_,
                   word().empty() ? "the entry is cut short." : fmt::format("{} {}.", excerpt(word()), what));
  }

  const Source& source_;
  const Header& header_;
  const char* at_;
  const char* end_;
};

// Each piece of text becomes a run, which lies wherever there was room in `store` when it was done.
std::vector<Run> read_runs(const Source& source, const Header& header, Buffer& store,
                           const Control& control) {
  const Index shortest_line = header.dense ? 2 : 4;
  const Index room = std::min(header.entries, std::ssize(header.body) / shortest_line);
  // The entries lie beside the text, and then beside the matrix, where most of a triangle's stand twice.
  const double matrix_bytes =
      (header.shape.mirror != 0 ? 24.0 : 12.0) * static_cast<double>(header.dense ? 0 : room);
  check_memory(std::max(static_cast<double>(source.text.size()), matrix_bytes) +
                   static_cast<double>(room * sizeof(Entry)),
               source.name, control);
  store.resize(room * sizeof(Entry), source.name, control);
  const auto pieces = cut_between_lines(header.body, control.piece_bytes);
  std::vector<Run> runs(pieces.size());
  std::vector<std::vector<Entry>> scratch(workers_for(control, std::ssize(pieces)));
  std::atomic<Index> found = 0;
  for_each_piece(control, std::ssize(pieces), [&](Index piece, int worker) {
    auto entries = std::move(scratch[worker]);  // out of the cache line that the other workers' lie in
    entries.clear();
    EntryReader(source, header, pieces[piece]).read(entries);
    if (const Index first = found.fetch_add(std::ssize(entries)); first + std::ssize(entries) <= room) {
      runs[piece] = Run(entries);
      runs[piece].entries = {store.as<Entry>() + first, entries.size()};
      std::copy(entries.begin(), entries.end(), runs[piece].entries.begin());
    }
    scratch[worker] = std::move(entries);
  });
  if (found != header.entries) {
    source.refuse(header.size_line,
                  fmt::format("this line promises {} entries, but the file has {}{}.", header.entries,
                              found.load(), found < header.entries ? ": it is cut short" : ""));
  }
  return runs;
}

// Gives the values of an array their places, and leaves out its zeros.
void place_dense(std::vector<Run>& runs, SparseShape shape) {
  const auto first_row = [&](std::int32_t column) {
    return shape.mirror == 0 ? 0 : column + (shape.mirror < 0 ? 1 : 0);
  };
  std::int32_t column = 0;
  std::int32_t row = first_row(0);
  for (Run& run : runs) {
    std::size_t kept = 0;
    for (const Entry entry : run.entries) {
      if (entry.value != 0) run.entries[kept++] = {row, column, entry.value};
      if (++row == shape.rows) row = first_row(++column);
    }
    run = Run(run.entries.first(kept));
  }
}

}  // namespace

bool is_matrix_market(std::string_view bytes) {
  constexpr std::size_t kBannerWithin = 64;  // blanks may come first
  return lowercase(bytes.substr(0, kBannerWithin)).find("%matrixmarket") != std::string::npos;
}

Table read_matrix_market(Contents contents, const ReadOptions& /*options*/, const Control& control) {
  const Source source = as_text(contents, "", control);
  Header header = read_header(source);
  Buffer store;
  auto runs = read_runs(source, header, store, control);
  contents.bytes = {};
  if (header.dense) place_dense(runs, header.shape);
  Table table = table_of_value(source.name, assemble(runs, header.shape, source.name, control));
  table.remarks = std::move(header.remarks);
  return table;
}

}  // namespace trivet::files
