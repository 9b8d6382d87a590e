#include "core/formats/harwell_boeing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/csr.hpp"
#include "core/data/numbers.hpp"

namespace trivet::files {
namespace {

constexpr std::string_view kDigits = "0123456789";

// The pointers, the indices or the values.
struct Section {
  const char* noun = "";
  Index count = 0;
  Index per_line = 1;
  Index width = 0;

  [[nodiscard]] Index lines() const { return (count + per_line - 1) / per_line; }
};

enum { kPointers, kIndices, kValues };

struct Header {
  SparseShape shape;
  std::array<Section, 3> sections{Section{"column pointer"}, Section{"row index"}, Section{"value"}};
  bool has_right_sides = false;
  const char* type_line = nullptr;
  std::string_view body;
};

std::string_view take_filled_line(std::string_view& text) {
  std::string_view line;
  while (line.empty() && !text.empty()) line = trimmed(take_line(text));
  return line;
}

// The text from the line of the matrix's type, such as "RSA  48  48  224  0", which the formats follow. The
// title and the counts of lines above it say nothing that is needed, and programs get the counts wrong.
std::string_view from_type_line(std::string_view text) {
  constexpr std::size_t kHeadBytes = 2048;
  for (std::string_view head = text.substr(0, kHeadBytes); !head.empty();) {
    const std::string_view line = take_filled_line(head);
    const auto is_among = [&](std::size_t at, std::string_view letters) {
      return at < line.size() && letters.find(line[at]) != std::string_view::npos;
    };
    if (!is_among(0, "RCIPQrcipq") || !is_among(1, "SUHZRsuhzr") || !is_among(2, "AEae") ||
        !is_among(3, " \t"))
      continue;
    if (std::string_view rest = head; take_filled_line(rest).starts_with('('))
      return text.substr(line.data() - text.data());
  }
  return {};
}

void read_type(const Source& source, std::string_view line, Header& header) {
  const auto refuse = [&](std::string_view what) { source.refuse(line.data(), what); };
  const auto words = words_in(line);
  const std::string type = lowercase(words.front());
  if (type[0] == 'c') refuse("the matrix is complex. Only real ones are read.");
  if (type[0] == 'q') refuse("the file holds only a pattern, whose values are in another. Save both in one.");
  if (type[2] == 'e') refuse("the file holds the matrices of elements. Save the assembled matrix.");
  std::array<Index, 3> sizes{};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const double size = i + 1 < words.size() ? read_number(words[i + 1], {}).value_or(NAN) : NAN;
    if (!is_whole_within(size, 0, static_cast<Index>(kFirstInexact)))
      refuse("this line should give the type, rows, columns and entries.");
    sizes[i] = static_cast<Index>(size);
  }
  header.shape = {sizes[0], sizes[1], type[1] == 's' || type[1] == 'h' ? 1 : type[1] == 'z' ? -1 : 0};
  if (const auto fault = fault_in(header.shape, sizes[2])) refuse(*fault);
  header.sections[kPointers].count = sizes[1] + 1;
  header.sections[kIndices].count = sizes[2];
  header.sections[kValues].count = type[0] == 'p' ? 0 : sizes[2];
}

// Takes the next format, such as (16I5), (1P,4D20.12) or (1P3(E25.16)), off the line. A scale factor such as
// 1P does nothing to a number with an exponent.
void take_format(const Source& source, std::string_view& line, Section& section) {
  const char* begin = line.data();
  line.remove_prefix(std::min(line.find('('), line.size()));
  const std::string_view given = line.substr(0, line.find(')'));
  line.remove_prefix(given.size());
  std::string format = lowercase(given);
  std::erase_if(format, [](char c) { return c == ' ' || c == '(' || c == ','; });
  const bool scaled = format.find('p') != std::string::npos;
  format.erase(0, format.find('p') + 1);
  const char* end = format.data() + format.size();
  const std::size_t letter = format.find_first_not_of(kDigits);
  std::from_chars(format.data(), end, section.per_line);
  std::from_chars(format.data() + std::min(format.find_first_of(kDigits, letter), format.size()), end,
                  section.width);
  if (format.find_first_of(scaled ? "edg" : "iedgf") != letter || section.per_line < 1 ||
      section.per_line > kLongestLine || section.width < 1 || section.width > kLongestLine) {
    source.refuse(begin, fmt::format("the format of each {}, {}, is not one such as (10I8) or (4E20.12).",
                                     section.noun, excerpt(std::string(given) + (given.empty() ? "" : ")"))));
  }
}

Header read_header(const Source& source) {
  Header header{.body = from_type_line(source.text)};
  header.type_line = header.body.data();
  read_type(source, take_filled_line(header.body), header);
  std::string_view formats = take_filled_line(header.body);
  for (Section& section : header.sections) {
    if (&section != &header.sections[kValues] || section.count > 0) take_format(source, formats, section);
  }
  // A fifth line, which begins with a letter, describes right-hand sides.
  std::string_view rest = header.body;
  header.has_right_sides = take_filled_line(rest).find_first_of("FMfm") == 0;
  if (header.has_right_sides) header.body = rest;
  return header;
}

// Calls `use` with each line that is not blank, less the blanks at its end.
template <class Use>
void for_filled_lines(std::string_view lines, Use use) {
  const char line_end = lines.find('\n') >= lines.size() - 1 ? '\r' : '\n';  // CR alone may end them all
  while (!lines.empty()) {
    std::string_view line = lines.substr(0, lines.find(line_end));
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
    while (!line.empty() && static_cast<unsigned char>(line.back()) <= ' ') line.remove_suffix(1);
    if (!line.empty()) use(line);
  }
}

// Reads the numbers of one line after another.
class LineReader {
 public:
  explicit LineReader(const Source& source) : source_(source) {}

  // Programs such as SciPy write fields of another width than their format's, so blanks come first.
  std::span<const double> read(std::string_view line, const Section& section, Index count, bool whole) {
    if (count > std::ssize(line)) refuse(line, section, count);
    numbers_.resize(count);
    if (!(whole ? read_parted<true>(line) : read_parted<false>(line))) read_fields(line, section);
    return numbers_;
  }

 private:
  template <bool kWhole>
  bool read_parted(std::string_view line) {
    const char* at = line.data();
    const char* end = at + line.size();
    for (double& number : numbers_) {
      while (at < end && (*at == ' ' || *at == '\t')) ++at;
      const char* begin = at;
      if constexpr (kWhole) {
        std::uint64_t digits = 0;
        at = std::from_chars(at, end, digits).ptr;
        number = static_cast<double>(digits);
      } else {
        at = read_plain_number(at, end, '.', number);
      }
      if (at == begin || (at < end && *at != ' ' && *at != '\t')) return false;
    }
    return at == end;
  }

  // Fields may touch, and old programs write 1.5E 03.
  void read_fields(std::string_view line, const Section& section) {
    const auto words = words_in(line);
    const auto is_number = [](std::string_view word) { return read_fortran_number(word).has_value(); };
    const bool parted = words.size() == numbers_.size() && std::ranges::all_of(words, is_number);
    const auto width = static_cast<std::size_t>(section.width);
    if (!parted && line.size() < numbers_.size() * width - width + 1)
      refuse(line, section, std::ssize(numbers_));
    for (std::size_t i = 0; i < numbers_.size(); ++i) {
      std::string field(parted ? words[i] : trimmed(line.substr(i * width, width)));
      if (const std::size_t at = field.find("E "); at != std::string::npos) field[at + 1] = '+';
      const auto number = field.find(' ') == std::string::npos ? read_fortran_number(field) : std::nullopt;
      if (!number) refuse(line, section, std::ssize(numbers_));
      numbers_[i] = *number;
    }
  }

  [[noreturn]] void refuse(std::string_view line, const Section& section, Index count) const {
    source_.refuse(line.data(), fmt::format("found {} where the header promises {}, each a {}.",
                                            excerpt(trimmed(line)), counted(count, "number"), section.noun));
  }

  const Source& source_;
  std::vector<double> numbers_;
};

struct Arrays {
  std::vector<Index> pointers;  // from 0
  Buffer entries;
};

// `first_line` counts the lines that are not blank, from the top of the body.
void read_piece(const Source& source, const Header& header, std::string_view piece, Index first_line,
                Arrays& arrays) {
  LineReader reader(source);
  Entry* entries = arrays.entries.as<Entry>();
  const std::array<Index, 3> lines{header.sections[0].lines(), header.sections[1].lines(),
                                   header.sections[2].lines()};
  std::size_t kind = 0;
  Index line_number = first_line;  // within the section
  for_filled_lines(piece, [&](std::string_view line) {
    for (; kind < lines.size() && line_number >= lines[kind]; ++kind) line_number -= lines[kind];
    if (kind == lines.size()) return;
    const Section& section = header.sections[kind];
    Index at = line_number++ * section.per_line;
    const Index most = kind == kPointers ? header.sections[kIndices].count + 1 : header.shape.rows;
    for (const double number :
         reader.read(line, section, std::min(section.per_line, section.count - at), kind != kValues)) {
      if (kind == kValues ? !std::isfinite(number) : !is_whole_within(number, 1, most)) {
        source.refuse(line.data(), kind == kValues
                                       ? "a value is not a finite number."
                                       : fmt::format("a {} is not from 1 to {}.", section.noun, most));
      }
      if (kind == kPointers) arrays.pointers[at] = static_cast<Index>(number) - 1;
      if (kind == kIndices) entries[at].row = static_cast<std::int32_t>(number) - 1;
      if (kind == kValues) entries[at].value = number;
      ++at;
    }
  });
}

// Where the last value lacks its line end, it may lack digits too.
void check_length(const Source& source, const Header& header, Index lines, bool ends_line) {
  Index promised = 0;
  for (const Section& section : header.sections) promised += section.lines();
  if (lines > promised && !header.has_right_sides) {
    source.refuse(header.type_line,
                  fmt::format("this line promises {} of numbers, but the file goes on for {} more.",
                              counted(promised, "line"), lines - promised));
  }
  const Section& last = header.sections[header.sections[kValues].count > 0 ? kValues : kIndices];
  const std::string_view text = source.text.substr(0, source.text.size() - 1);
  const Index last_length = std::ssize(text) - static_cast<Index>(text.find_last_of("\r\n") + 1);
  const Index last_count = last.count - (last.lines() - 1) * last.per_line;
  const bool cut_in_line = !ends_line && lines == promised && last_length != last_count * last.width &&
                           last_length != last_count * (last.width - 1) && last.count > 0;
  const Index entries = header.sections[kIndices].count;
  if (lines >= promised && !cut_in_line && entries + header.shape.columns < std::ssize(text)) return;
  source.refuse(
      header.type_line,
      fmt::format("this line promises {} entries on {}, but the file is cut short{}.", entries,
                  counted(promised, "line"), cut_in_line ? " in its last, which has no line end" : ""));
}

Arrays read_arrays(Contents& contents, const Source& source, const Header& header, bool ends_line,
                   const Control& control) {
  const auto pieces = cut_between_lines(header.body, control.piece_bytes);
  std::vector<Index> first_lines(pieces.size() + 1);
  for_each_piece(control, std::ssize(pieces), [&](Index i, int) {
    // Fortran's D becomes the E that the quick reader of numbers knows.
    const std::span text(contents.bytes.data() + (pieces[i].data() - contents.bytes.data()),
                         pieces[i].size());
    for (char& c : text) c = c == 'D' || c == 'd' ? 'E' : c;
    Index lines = 0;
    for_filled_lines(pieces[i], [&](std::string_view) { ++lines; });
    first_lines[i + 1] = lines;
  });
  std::partial_sum(first_lines.begin(), first_lines.end(), first_lines.begin());
  check_length(source, header, first_lines.back(), ends_line);

  const Index entries = header.sections[kIndices].count;
  const double matrix_bytes = csr_bytes(header.shape.mirror != 0 ? 2 * entries : entries);
  check_memory(std::max(static_cast<double>(source.text.size()), matrix_bytes) +
                   static_cast<double>(entries * sizeof(Entry) + header.shape.columns * sizeof(Index)),
               source.name, control);
  Arrays arrays{.pointers = std::vector<Index>(header.shape.columns + 1)};
  arrays.entries.resize(entries * sizeof(Entry), source.name, control);
  for_each_piece(control, std::ssize(pieces),
                 [&](Index i, int) { read_piece(source, header, pieces[i], first_lines[i], arrays); });
  if (arrays.pointers.front() != 0 || arrays.pointers.back() != entries ||
      !std::ranges::is_sorted(arrays.pointers))
    source.refuse(header.body.data(),
                  fmt::format("the column pointers must ascend from 1 to {}.", entries + 1));
  return arrays;
}

}  // namespace

bool is_harwell_boeing(std::string_view bytes) { return !from_type_line(bytes).empty(); }

Table read_harwell_boeing(Contents contents, const ReadOptions& /*options*/, const Control& control) {
  const bool ends_line = static_cast<unsigned char>(contents.bytes.view().back()) <= ' ';  // or in a blank
  const Source source = as_text(contents, "", control);
  const Header header = read_header(source);
  const Arrays arrays = read_arrays(contents, source, header, ends_line, control);
  contents.bytes = {};
  const std::span entries(arrays.entries.as<Entry>(), arrays.pointers.back());
  for_each_range(control, std::ssize(entries), sizeof(Entry), [&](Index begin, Index end) {
    set_columns(arrays.pointers, begin, end, entries.data());
    for (Index at = begin; at < end && header.sections[kValues].count == 0; ++at) entries[at].value = 1;
  });
  return table_of_value(source.name, assemble(runs_of(entries, control), header.shape, source.name, control));
}

}  // namespace trivet::files
