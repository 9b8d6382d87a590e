#include "core/formats/matrix_market.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/base/text.hpp"
#include "core/formats/entry_lines.hpp"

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
  // An array has all its entries, and its size must be in range before they are counted.
  if (const auto fault = fault_in(header.shape, header.dense ? std::max(rows, columns) : sizes[2]))
    refuse(*fault);
  const Index triangle = rows * (rows + header.shape.mirror) / 2;
  header.entries = !header.dense ? sizes[2] : header.shape.mirror == 0 ? rows * columns : triangle;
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

void read_entries(EntryScanner scanner, const Header& header, std::vector<Entry>& entries) {
  while (scanner.begin_entry()) {
    Entry entry{0, 0, 1};
    if (!header.dense) {
      entry.row = scanner.index("row", 1, header.shape.rows) - 1;
      entry.column = scanner.index("column", 1, header.shape.columns) - 1;
    }
    if (!header.pattern) entry.value = scanner.value();
    scanner.end_entry();
    entries.push_back(entry);
  }
}

EntryRuns read_runs(const Source& source, const Header& header, const Control& control) {
  const Index shortest_line = header.dense ? 2 : 4;
  const Index room = std::min(header.entries, std::ssize(header.body) / shortest_line);
  // Most of a triangle's entries stand twice in the matrix.
  const double matrix_bytes = header.dense ? 0 : csr_bytes(header.shape.mirror != 0 ? 2 * room : room);
  const auto pieces = cut_between_lines(header.body, control.piece_bytes);
  EntryRuns listed = read_entry_runs(source, std::ssize(pieces), room, matrix_bytes, control,
                                     [&](Index piece, std::vector<Entry>& entries) {
                                       read_entries({source, pieces[piece]}, header, entries);
                                     });
  if (listed.found != header.entries) {
    source.refuse(header.size_line,
                  fmt::format("this line promises {} entries, but the file has {}{}.", header.entries,
                              listed.found, listed.found < header.entries ? ": it is cut short" : ""));
  }
  return listed;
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
  EntryRuns listed = read_runs(source, header, control);
  contents.bytes = {};
  if (header.dense) place_dense(listed.runs, header.shape);
  Table table = table_of_value(source.name, assemble(listed.runs, header.shape, source.name, control));
  table.remarks = std::move(header.remarks);
  return table;
}

}  // namespace trivet::files
