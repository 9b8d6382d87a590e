#include "core/formats/tsplib.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "core/data/numbers.hpp"
#include "core/formats/triangle.hpp"

namespace trivet::files {
namespace {

using namespace std::string_view_literals;

// A line "KEY : value", or a line "KEY_SECTION" with the numbers below it.
struct Entry {
  std::string_view value;
  std::vector<double> numbers;
};

class Problem {
 public:
  Problem(const Source& source, std::string_view text, const Control& control)
      : source_(source), control_(control) {
    Entry* section = nullptr;
    for (; !text.empty(); check_stop(control)) {
      const std::string_view line = trimmed(take_line(text));
      if (!line.empty() && line.front() >= 'A' && line.front() <= 'Z') {
        const std::size_t colon = std::min(line.find(':'), line.size());
        section = &entries_[trimmed(line.substr(0, colon))];
        section->value = trimmed(line.substr(std::min(colon + 1, line.size())));
        continue;
      }
      for (const std::string_view word : words_in(line)) {
        const auto number = read_number(word, {});
        if (!number || section == nullptr)
          source.refuse(line.data(), excerpt(word) + " is not a number of TSPLIB.");
        section->numbers.push_back(*number);
      }
    }
  }

  Table table() {
    const double order = read_number(entries_["DIMENSION"].value, {}).value_or(0);
    if (!(order >= 1 && order <= static_cast<double>(source_.text.size())) || order != std::floor(order))
      refuse("DIMENSION does not give the number of its nodes");
    const bool listed = entries_.contains("EDGE_WEIGHT_SECTION");
    Table table = table_of_value(
        source_.name, listed ? distances(static_cast<Index>(order)) : nodes(static_cast<Index>(order)));
    table.notes = {
        listed ? "read as TSPLIB's distances"
               : "read as TSPLIB's coordinates; the step's metric applies, without TSPLIB's rounding"};
    return table;
  }

 private:
  [[noreturn]] void refuse(std::string_view what) const {
    throw BadInput(fmt::format("{}: this is TSPLIB, but {}.", source_.name, what));
  }

  core::Value nodes(Index order) {
    const std::vector<double>& numbers = entries_["NODE_COORD_SECTION"].numbers;
    const Index width = std::ssize(numbers) / order;
    if (width * order != std::ssize(numbers) || (width != 3 && width != 4))
      refuse(fmt::format(
          "its NODE_COORD_SECTION does not give an id and two or three coordinates for each of {} nodes",
          order));
    core::Value table = new_matrix(TRIVET_FLOAT64, order, width, source_.name, control_);
    const auto cells = table.cells<double>();
    std::ranges::copy(numbers, cells.begin());
    const bool on_globe = entries_["EDGE_WEIGHT_TYPE"].value == "GEO";
    for (Index i = 0; on_globe && i < std::ssize(cells); ++i) {  // 38.24 is 38 degrees and 24 minutes
      cells[i] = std::trunc(cells[i]) + (cells[i] - std::trunc(cells[i])) * 100 / 60;
    }
    table.column_names = {"id", on_globe ? "latitude" : "x", on_globe ? "longitude" : "y", "z"};
    table.column_names.resize(width);
    return table;
  }

  // One triangle column by column is the other row by row.
  core::Value distances(Index order) {
    const std::string_view format = entries_["EDGE_WEIGHT_FORMAT"].value;
    const bool full = format == "FULL_MATRIX";
    if (!full && !format.starts_with("LOWER_") && !format.starts_with("UPPER_"))
      refuse(fmt::format("its EDGE_WEIGHT_FORMAT {} is not known", excerpt(format)));
    const bool lower = format.starts_with("LOWER_") == format.ends_with("_ROW");
    const Listed listed =
        full ? Listed() : Listed{lower, format.find("_DIAG_") != std::string_view::npos, !lower};
    const std::vector<double>& numbers = entries_["EDGE_WEIGHT_SECTION"].numbers;
    const Index count = order * (listed.in_row(0, order) + listed.in_row(order - 1, order)) / 2;
    if (std::ssize(numbers) != count)
      refuse(fmt::format("its EDGE_WEIGHT_SECTION has {} numbers, where {} nodes have {}", numbers.size(),
                         order, count));
    return square_of(numbers, order, listed, source_.name, control_);
  }

  const Source& source_;
  const Control& control_;
  std::map<std::string_view, Entry> entries_;
};

}  // namespace

bool is_tsplib(std::string_view bytes) {
  constexpr std::size_t kSectionWithin = 4096;
  constexpr std::array kKeys{"NAME"sv, "TYPE"sv, "COMMENT"sv, "DIMENSION"sv};
  std::string_view head = bytes.substr(0, kSectionWithin);
  head.remove_prefix(std::min(head.find_first_not_of("\r\n"), head.size()));
  return std::ranges::count(kKeys, trimmed(head.substr(0, head.find(':')))) != 0 &&
         head.find("_SECTION") != std::string_view::npos;
}

Table read_tsplib(Contents contents, const ReadOptions& options, const Control& control) {
  const Source source = as_text(contents, options.encoding, control);
  return Problem(source, without_lines(source.text, options.skip.value_or(0)), control).table();
}

}  // namespace trivet::files
