// Plain operations on UTF-8 text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::files {

// Text that is safe on a terminal: control characters and bytes that are not UTF-8 are spelt as \xNN.
std::string printable(std::string_view text);

// A piece of a file as a message shows it: printable, cut short if long, and in quotes.
std::string excerpt(std::string_view text);

// "1 cell", "2 cells".
std::string counted(Index count, std::string_view noun);

// "1.5 GB".
std::string spell_bytes(double bytes);

// In small letters, of any alphabet.
std::string lowercase(std::string_view text);

// And free of zero bytes, which would end it early for a plugin.
bool is_utf8(std::string_view text);

// Without the spaces, tabs, no-break spaces and zero bytes around it.
std::string_view trimmed(std::string_view text);

// A line ends with LF, CR LF or CR.
Index count_line_ends(std::string_view text);

// Takes the first line off `text`, and gives it without its end.
std::string_view take_line(std::string_view& text);

// The pieces between runs of spaces and tabs.
std::vector<std::string_view> words_in(std::string_view line);

// The line, from 1, on which `position` lies.
Index line_at(std::string_view text, const char* position);

// Cuts text into pieces of whole lines, each large enough to be worth a thread's while.
std::vector<std::string_view> cut_between_lines(std::string_view text, std::size_t piece_bytes);

}  // namespace trivet::files
