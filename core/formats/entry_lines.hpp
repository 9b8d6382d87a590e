// Reads text that has one entry of a sparse matrix on each line, as Matrix Market and bare triplets do.
#pragma once

#include <cmath>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "core/data/csr.hpp"
#include "core/data/numbers.hpp"
#include "core/formats/delimited/records.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

// Takes the numbers off whole lines. A line end follows every word, so no scan needs a test for the end.
class EntryScanner {
 public:
  // Blanks always part numbers, and so does `separator`.
  EntryScanner(const Source& source, std::string_view lines, char separator = kBlanks)
      : source_(source), at_(lines.data()), end_(lines.data() + lines.size()), separator_(separator) {}

  // Passes over empty lines and comments, and says whether an entry follows.
  bool begin_entry() {
    for (; at_ < end_; ++at_) {
      skip_separators();
      if (!at_line_end()) return true;
    }
    return false;
  }

  void end_entry() {
    if (!at_line_end()) refuse_word("is more than an entry of this kind of matrix has");
  }

  // A whole number from `least` to `most`, which is called `what` in a message.
  std::int32_t index(const char* what, Index least, Index most) {
    constexpr std::ptrdiff_t kMostDigits = 18;  // more could wrap around
    const char* end = at_;
    std::uint64_t digits = 0;
    for (; *end >= '0' && *end <= '9'; ++end) digits = 10 * digits + (*end - '0');
    auto number = static_cast<Index>(digits);
    if (number < least || number > most || !ends_word(*end) || end == at_ || end - at_ > kMostDigits) {
      number = unusual_index(what, least, most);
      end = word().end();
    }
    at_ = end;
    skip_separators();
    return static_cast<std::int32_t>(number);
  }

  double value() {
    double number = 0;
    const char* end = read_plain_number(at_, end_, '.', number);
    if (end == at_ || !ends_word(*end) || !std::isfinite(number)) {
      number = unusual_value();
      end = word().end();
    }
    at_ = end;
    skip_separators();
    return number;
  }

 private:
  [[nodiscard]] bool separates(char c) const { return c == ' ' || c == '\t' || c == separator_; }
  [[nodiscard]] bool ends_word(char c) const { return separates(c) || Scanner::is_line_end(c); }

  void skip_separators() {
    while (separates(*at_)) ++at_;
  }

  // Passes over a comment first.
  bool at_line_end() {
    if (*at_ == '%' || *at_ == '#') {
      while (!Scanner::is_line_end(*at_)) ++at_;
    }
    return Scanner::is_line_end(*at_);
  }

  [[nodiscard]] std::string_view word() const;
  [[nodiscard]] Index unusual_index(const char* what, Index least, Index most) const;
  [[nodiscard]] double unusual_value() const;
  [[noreturn]] void refuse_word(std::string_view what) const;

  const Source& source_;
  const char* at_;
  const char* end_;
  char separator_;
};

struct EntryRuns {
  Buffer store;
  std::vector<Run> runs;  // one for each piece of text, which lies wherever there was room when it was done
  Index found = 0;        // if this is more than there was room for, some runs are empty
};

// Threads call `read(piece, entries)`, which appends that piece's entries. `matrix_bytes` will be allocated
// once `source`'s text is freed.
EntryRuns read_entry_runs(const Source& source, Index pieces, Index room, double matrix_bytes,
                          const Control& control,
                          const std::function<void(Index, std::vector<Entry>&)>& read);

}  // namespace trivet::files
