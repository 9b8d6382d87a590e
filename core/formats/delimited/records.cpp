#include "core/formats/delimited/records.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/options.hpp"
#include "core/base/text.hpp"

namespace trivet::files {
namespace {

// The quote that closes a cell whose inside begins at `from`, or `end`.
const char* closing_quote(const char* from, const char* end) {
  while (const auto* quote = static_cast<const char*>(std::memchr(from, '"', end - from))) {
    if (quote + 1 == end || quote[1] != '"') {
      return quote;
    }
    from = quote + 2;
  }
  return end;
}

// A quote opens a cell only as its first character; the one in `5" pipe` is plain text.
bool opens_cell(std::string_view lines, std::size_t quote, char separator) {
  for (; quote > 0; --quote) {
    const char before = lines[quote - 1];
    if (before == separator || Scanner::is_line_end(before) || (before == '\t' && separator == kBlanks)) {
      return true;
    }
    if (before != ' ' && before != '\t') {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string_view RawCell::padded() const {
  if (!quoted || broken) return text;
  const char* begin = text.data();
  const char* end = begin + text.size();
  while (begin[-1] != '"' && begin[-1] != '\0') --begin;
  while (*end != '"' && *end != '\0') ++end;
  return {begin, end};
}

std::string RawCell::unescaped() const {
  const std::string_view typed = padded();
  std::string plain;
  plain.reserve(typed.size());
  const bool guarded = typed.starts_with('\'') && resembles_formula(typed);
  for (std::size_t i = guarded ? 1 : 0; i < typed.size(); ++i) {
    plain += typed[i];
    if (quoted && typed[i] == '"') {
      ++i;
    }
  }
  return plain;
}

RawCell Scanner::cell() {
  skip_padding();
  if (*at_ == '"') {
    return quoted_cell();
  }
  const char* begin = at_;
  while (!ends_cell(*at_)) {
    ++at_;
  }
  return {.text = trimmed({begin, at_})};
}

RawCell Scanner::quoted_cell() {
  const char* begin = at_ + 1;
  const char* close = closing_quote(begin, end_);
  RawCell cell{.text = trimmed({begin, close}), .quoted = true, .broken = close == end_};
  at_ = std::min(close + 1, end_ - 1);
  if (separator_ != kBlanks) {
    skip_padding();
  }
  for (; !ends_cell(*at_); ++at_) {
    cell.broken = true;
  }
  return cell;
}

void Scanner::record(std::vector<RawCell>& cells) {
  cells.clear();
  do {
    const RawCell next = cell();
    if (std::ssize(cells) <= kMostColumns) cells.push_back(next);
  } while (next_cell());
}

bool ends_within_quotes(std::string_view lines, char separator, bool within) {
  const auto* last_quote = static_cast<const char*>(memrchr(lines.data(), '"', lines.size()));
  if (last_quote == nullptr) return within;
  // A lone last quote that cannot open a cell either closes one or is plain text, whatever came before.
  if (!opens_cell(lines, last_quote - lines.data(), separator) && last_quote[-1] != '"') return false;
  const char* end = lines.data() + lines.size();
  std::size_t at = 0;
  while (true) {
    if (within) {
      const char* close = closing_quote(lines.data() + at, end);
      if (close == end) {
        return true;
      }
      at = close + 1 - lines.data();
    }
    at = lines.find('"', at);
    if (at == std::string_view::npos) {
      return false;
    }
    within = opens_cell(lines, at++, separator);
  }
}

Index filled_width(const std::vector<RawCell>& cells) {
  return cells.rend() -
         std::find_if(cells.rbegin(), cells.rend(), [](const RawCell& c) { return !c.text.empty(); });
}

bool is_comment(const std::vector<RawCell>& cells, char separator, Index width) {
  const RawCell& first = cells.front();
  if (first.quoted || !first.text.starts_with('#')) {
    return false;
  }
  const bool set_apart = first.text == "#" || first.text.starts_with("# ");
  return std::ssize(cells) != width || (set_apart && (separator == kBlanks || width == 1));
}

bool resembles_formula(std::string_view text) {
  // A spreadsheet looks past leading white space. A lone sign is no formula.
  const std::size_t first = text.find_first_not_of("' \t\r\n");
  return first != std::string_view::npos && first + 1 < text.size() &&
         std::string_view("=+-@").find(text[first]) != std::string_view::npos;
}

}  // namespace trivet::files
