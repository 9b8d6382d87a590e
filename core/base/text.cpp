#include "core/base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cwchar>
#include <cwctype>

namespace trivet::files {
namespace {

// While it lives, this thread's C library speaks UTF-8, whatever the user's locale.
class Utf8Locale {
 public:
  Utf8Locale() : previous_(uselocale(shared())) {}
  Utf8Locale(const Utf8Locale&) = delete;
  Utf8Locale& operator=(const Utf8Locale&) = delete;
  ~Utf8Locale() { uselocale(previous_); }

 private:
  static locale_t shared() {
    static auto* const kLocale = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    return kLocale;
  }

  locale_t previous_;
};

// Calls `visit(bytes, code)` for each character; the code of a stray byte is WEOF.
template <class Visit>
void for_each_character(std::string_view text, Visit visit) {
  constexpr wchar_t kLastCharacter = 0x10FFFF;
  const Utf8Locale locale;
  while (!text.empty()) {
    wchar_t code = static_cast<unsigned char>(text.front());
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it has a state of its own.
    const std::size_t length = code < 0x80 ? 1 : std::mbrtowc(&code, text.data(), text.size(), &state);
    const bool stray = length > text.size() || code > kLastCharacter;
    visit(text.substr(0, stray ? 1 : length), stray ? WEOF : static_cast<wint_t>(code));
    text.remove_prefix(stray ? 1 : length);
  }
}

bool is_padding(char c) { return c == ' ' || c == '\t' || c == '\0'; }

}  // namespace

std::string printable(std::string_view text) {
  std::string safe;
  for_each_character(text, [&](std::string_view bytes, wint_t code) {
    const bool reorders = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
    if (code != WEOF && std::iswcntrl(code) == 0 && !reorders) {
      safe += bytes;
      return;
    }
    for (const char byte : bytes) {
      safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
    }
  });
  return safe;
}

std::string excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 60;
  std::size_t length = std::min(text.size(), kLongest);
  while (length < text.size() && length + 3 > kLongest && (text[length] & 0xC0) == 0x80) {
    --length;  // not in the middle of a character
  }
  return fmt::format("\"{}{}\"", printable(text.substr(0, length)), length < text.size() ? "..." : "");
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string spell_bytes(double bytes) {
  constexpr std::array kUnits{"bytes", "kB", "MB", "GB", "TB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) {
    bytes /= 1000;
  }
  return fmt::format("{:.3g} {}", bytes, kUnits[unit]);
}

std::string lowercase(std::string_view text) {
  std::string small;
  for_each_character(text, [&](std::string_view bytes, wint_t code) {
    if (code == WEOF) {
      small += bytes;
      return;
    }
    std::array<char, 8> spelt{};
    std::mbstate_t state{};
    // NOLINTNEXTLINE(concurrency-mt-unsafe): it has a state of its own.
    small.append(spelt.data(), std::wcrtomb(spelt.data(), static_cast<wchar_t>(std::towlower(code)), &state));
  });
  return small;
}

bool is_utf8(std::string_view text) {
  bool valid = true;
  for_each_character(text,
                     [&](std::string_view, wint_t code) { valid = valid && code != WEOF && code != 0; });
  return valid;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  while (!text.empty() && (is_padding(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_padding(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_padding(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_padding(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

// A search is quickest over long lines, and a count over short ones, so they take turns.
Index count_line_ends(std::string_view text) {
  constexpr std::size_t kBlockBytes = 240;  // a byte holds its count, so the compiler compares many at once
  Index count = 0;
  for (std::size_t at = text.find('\n'); at != std::string_view::npos;
       at = text.find('\n', at + kBlockBytes)) {
    std::uint8_t in_block = 0;
    for (const char c : text.substr(at, kBlockBytes)) in_block += c == '\n' ? 1 : 0;
    count += in_block;
  }
  for (std::size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    count += at + 1 == text.size() || text[at + 1] != '\n' ? 1 : 0;
  }
  return count;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line(text.begin(),
                              std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : text.empty() ? 0 : 1);
  return line;
}

std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words;
  for (line = trimmed(line); !line.empty(); line = trimmed(line.substr(words.back().size())))
    words.push_back(line.substr(0, line.find_first_of(" \t")));
  return words;
}

Index line_at(std::string_view text, const char* position) {
  return 1 + count_line_ends(text.substr(0, position - text.data()));
}

std::vector<std::string_view> cut_between_lines(std::string_view text, std::size_t piece_bytes) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    std::size_t last = std::min(text.find_first_of("\r\n", piece_bytes), text.size() - 1);
    if (text.substr(last).starts_with("\r\n")) {
      ++last;
    }
    pieces.push_back(text.substr(0, last + 1));
    text.remove_prefix(last + 1);
  }
  return pieces;
}

}  // namespace trivet::files
