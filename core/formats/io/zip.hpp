// The zip archives that NumPy keeps arrays in: members stored or deflated, with or without zip64.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/formats/io/contents.hpp"

namespace trivet::files {

struct ZipMember {
  std::string_view name;
  std::string_view packed;
  Index size = 0;  // unpacked. It is a claim, but no more than deflate can make of `packed`
  std::uint32_t checksum = 0;
  bool deflated = false;
};

// Empty unless the bytes begin as a zip archive.
std::string_view first_zip_name(std::string_view bytes);

// They point into the archive, and share no bytes. Throws `BadInput` if its directory is damaged.
std::vector<ZipMember> zip_members(const Contents& archive);

// The member's bytes, which lie in the archive or else in `room`. Throws `BadInput` if they are damaged.
std::string_view unzip(const Contents& archive, const ZipMember& member, Buffer& room,
                       const Control& control);

// Stores members as they are, always in zip64's fields. `sink` gets the bytes, a few megabytes at most at a
// time.
class ZipWriter {
 public:
  explicit ZipWriter(std::function<void(std::string_view)> sink) : sink_(std::move(sink)) {}

  // The member holds `head` and then `body`.
  void add(std::string_view name, std::string_view head, std::string_view body);
  void finish();

 private:
  void write(std::string_view bytes);

  std::function<void(std::string_view)> sink_;
  std::string directory_;
  std::uint64_t members_ = 0;
  std::uint64_t written_ = 0;
};

}  // namespace trivet::files
