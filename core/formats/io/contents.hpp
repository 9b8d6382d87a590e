// Gets a file's bytes, whether it is a plain file or a pipe, packed by gzip or not.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "core/base/options.hpp"
#include "core/data/buffer.hpp"

namespace trivet::files {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
inline constexpr std::string_view kZipMagic = "PK\x03\x04";

// Each of `Table::remarks` follows this mark: in delimited text at the end of the header's last name, and in
// .npy after the cells.
inline constexpr std::string_view kRemarkMark = "#trivet: ";

// The bytes are a copy, never a mapping: a file that is rewritten during a long run cannot change its result.
struct Contents {
  std::string name;  // for messages
  Buffer bytes;
};

// The path "-" is standard input.
Contents load(const std::filesystem::path& path, const Control& control);

// The same for bytes in memory.
Contents load(std::string_view name, std::string_view bytes, const Control& control);

// A file's text, which ends with a line end, and the name by which messages call it.
struct Source {
  std::string name;
  std::string_view text;

  // Throws "name:line: what".
  [[noreturn]] void refuse(const char* position, std::string_view what) const;
  // For a name or a label. Other text is only carried along, so a stray byte in a remark does no harm.
  void require_utf8(const char* position, std::string_view words) const;
};

std::string_view without_byte_order_mark(std::string_view text);
std::string_view without_lines(std::string_view text, Index lines);

// Turns `contents` into UTF-8 text, which it goes on owning. Refuses files that are not text.
Source as_text(Contents& contents, const std::string& encoding, const Control& control);

}  // namespace trivet::files
