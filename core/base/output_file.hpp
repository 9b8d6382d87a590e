// A file that is written whole or not at all.
#pragma once

#include <filesystem>
#include <string_view>

#include "core/base/descriptor.hpp"

namespace trivet::files {

inline constexpr std::string_view kStandardOutput = "/dev/stdout";

// Whether the path is that name, or leads to the file or pipe that standard output goes to.
bool is_standard_output(const std::filesystem::path& path);

// Where writing to the path leads, also through a link to a file that is not there yet.
std::filesystem::path destination_of(std::filesystem::path path);

// Writes all the bytes, waiting for room if need be. On false, errno says why not.
[[nodiscard]] bool write_whole(int file, std::string_view bytes);

// Until `commit`, the bytes lie in a file that has no name, so a failure or a kill leaves nothing behind and
// an earlier file at the path stays whole. Where the file system has no nameless files, the draft is a hidden
// file beside the path. A symbolic link is followed. A pipe, a device or standard output is written directly.
class OutputFile {
 public:
  // Throws `BadInput` if the path cannot be written. Makes any missing folders.
  explicit OutputFile(const std::filesystem::path& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  // These two throw `Failure`, as on a full disk.
  void write(std::string_view bytes);
  void commit();

 private:
  void open_draft(unsigned mode);
  [[nodiscard]] std::filesystem::path hidden_name() const;
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;  // where links lead; empty for a pipe or a device
  std::filesystem::path draft_;   // empty while the draft has no name
  Descriptor file_;
  std::size_t written_ = 0;
  std::size_t flushed_ = 0;
};

// Throws `BadInput` unless a file could be put at `path` once any missing folders are made. Changes nothing.
void check_writable(const std::filesystem::path& path);

}  // namespace trivet::files
