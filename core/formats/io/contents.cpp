#include "core/formats/io/contents.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <span>

#include "core/base/descriptor.hpp"
#include "core/base/parallel.hpp"
#include "core/base/text.hpp"
#include "trivet/error.hpp"

namespace trivet::files {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::size_t kStepBytes = std::size_t{1} << 20;  // between two questions whether to stop

[[noreturn]] void refuse(std::string_view name, std::string_view what) {
  throw BadInput(fmt::format("{}: {}", name, what));
}

[[noreturn]] void refuse_unreadable(std::string_view name) {
  const std::string cause = system_cause();
  refuse(name, fmt::format("cannot be read: {}.", cause));
}

std::string too_long() {
  return fmt::format("a line is longer than {} MiB, which is the limit.", kLongestLine >> 20);
}

// Collects bytes whose number is not known beforehand.
class Collector {
 public:
  Collector(std::string_view name, const Control& control) : name_(name), control_(control) {}

  // Where the next bytes go: at least a few thousand.
  std::span<char> room() {
    constexpr std::size_t kLeastRoom = 1 << 14;
    check_stop(control_);
    if (bytes_.size() - used_ < kLeastRoom) {
      bytes_.resize(used_ + used_ / 4 + 2 * kLeastRoom, name_, control_);
    }
    return {bytes_.data() + used_, std::min(bytes_.size() - used_, kStepBytes)};
  }

  // An endless line is refused here, before it has filled the memory.
  void add(std::size_t count) {
    const char* added = bytes_.data() + used_;
    used_ += count;
    const bool has_line_end =
        std::memchr(added, '\n', count) != nullptr || std::memchr(added, '\r', count) != nullptr;
    line_bytes_ = has_line_end ? 0 : line_bytes_ + static_cast<Index>(count);
    if (line_bytes_ > kLongestLine && !bytes_.view().starts_with(kNpyMagic) &&
        !bytes_.view().starts_with(kZipMagic)) {
      refuse(name_, too_long());
    }
  }

  Buffer finish() {
    bytes_.resize(used_, name_, control_);
    return std::move(bytes_);
  }

 private:
  std::string_view name_;
  const Control& control_;
  Buffer bytes_;
  std::size_t used_ = 0;
  Index line_bytes_ = 0;
};

Buffer read_stream(int file, std::string_view name, const Control& control) {
  constexpr int kPatienceMilliseconds = 100;
  Collector collector(name, control);
  while (true) {
    const auto room = collector.room();
    pollfd wanted{.fd = file, .events = POLLIN, .revents = 0};
    if (poll(&wanted, 1, kPatienceMilliseconds) <= 0) {
      continue;
    }
    const ssize_t count = read(file, room.data(), room.size());
    if (count == 0) {
      return collector.finish();
    }
    if (count < 0 && errno != EINTR && errno != EAGAIN) {
      refuse_unreadable(name);
    }
    collector.add(std::max<ssize_t>(count, 0));
  }
}

Buffer read_regular(int file, Index size, std::string_view name, const Control& control) {
  Buffer bytes;
  bytes.resize(size, name, control);
  for_each_range(control, size, 1, [&](Index begin, Index end) {
    while (begin < end) {
      const ssize_t count = pread(file, bytes.data() + begin, end - begin, begin);
      if (count == 0) {
        refuse(name, "the file shrank while it was read.");
      }
      if (count < 0 && errno != EINTR) {
        refuse_unreadable(name);
      }
      begin += std::max<ssize_t>(count, 0);
    }
  });
  return bytes;
}

Buffer gunzip(std::string_view packed, std::string_view name, const Control& control) {
  constexpr int kGzipOnly = 16 + MAX_WBITS;
  z_stream stream{};
  if (inflateInit2(&stream, kGzipOnly) != Z_OK) {
    throw std::bad_alloc();
  }
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  Collector collector(name, control);
  while (true) {
    const auto room = collector.room();
    const std::size_t offered = std::min(packed.size(), kStepBytes);
    stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
    stream.avail_in = offered;
    stream.next_out = reinterpret_cast<Bytef*>(room.data());
    stream.avail_out = room.size();
    const int status = inflate(&stream, Z_NO_FLUSH);
    packed.remove_prefix(offered - stream.avail_in);
    collector.add(room.size() - stream.avail_out);
    if (status == Z_STREAM_END) {
      if (packed.find_first_not_of('\0') == std::string_view::npos) {
        return collector.finish();
      }
      inflateReset(&stream);  // files that were packed apart and then joined
    } else if (status != Z_OK) {
      refuse(name, status == Z_BUF_ERROR ? "the gzip data is cut short." : "the gzip data is damaged.");
    }
  }
}

Contents unpacked(std::string name, Buffer bytes, const Control& control) {
  if (bytes.view().starts_with(kGzipMagic)) {
    bytes = gunzip(bytes.view(), name, control);
  }
  return {std::move(name), std::move(bytes)};
}

Buffer to_utf8(const Contents& contents, const std::string& encoding, const Control& control) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    throw BadInput(
        fmt::format("encoding {} is not known. Usual ones are utf-16, windows-1252 and latin1; "
                    "`iconv --list` shows all.",
                    excerpt(encoding)));
  }
  const std::unique_ptr<void, decltype(&iconv_close)> converter(opened, iconv_close);
  Collector collector(contents.name, control);
  char* from = contents.bytes.data();
  std::size_t left = contents.bytes.size();
  while (left > 0) {
    const auto room = collector.room();
    char* to = room.data();
    std::size_t free = room.size();
    if (iconv(converter.get(), &from, &left, &to, &free) == static_cast<std::size_t>(-1) && errno != E2BIG) {
      refuse(contents.name, fmt::format("byte {} is not valid in the encoding {}.",
                                        from - contents.bytes.data(), excerpt(encoding)));
    }
    collector.add(room.size() - free);
  }
  // An encoding with combining marks, such as windows-1258, holds back the last letter until it is flushed.
  const auto room = collector.room();
  char* to = room.data();
  std::size_t free = room.size();
  iconv(converter.get(), nullptr, nullptr, &to, &free);
  collector.add(room.size() - free);
  return collector.finish();
}

void refuse_if_not_text(const Contents& contents) {
  if (contents.bytes.view().starts_with("\xff\xfe") || contents.bytes.view().starts_with("\xfe\xff")) {
    refuse(contents.name, R"(this is UTF-16 text. Set encoding = "utf-16".)");
  }
  // Fixed-width exports pad a few cells with zero bytes; UTF-16 and binary files are full of them.
  const std::string_view head = contents.bytes.view().substr(0, 256);
  if (std::count(head.begin(), head.end(), '\0') * 3 > std::ssize(head)) {
    refuse(contents.name, R"(this is not UTF-8 text. If it is UTF-16, set encoding = "utf-16le".)");
  }
}

// Looks at one line in each window of the longest length, and so costs next to nothing.
void check_line_lengths(const Source& source) {
  std::string_view lines = source.text;
  const auto is_line_end = [](char c) { return c == '\n' || c == '\r'; };
  while (std::ssize(lines) > kLongestLine) {
    const std::string_view window = lines.substr(0, kLongestLine + 1);
    const auto last_end = std::find_if(window.rbegin(), window.rend(), is_line_end);
    if (last_end == window.rend()) {
      source.refuse(lines.data(), too_long());
    }
    lines.remove_prefix(window.rend() - last_end);
  }
}

}  // namespace

Contents load(const std::filesystem::path& path, const Control& control) {
  const bool standard_input = path == "-";
  std::string name = standard_input ? "standard input" : printable(path.string());
  // Without O_NONBLOCK, opening a named pipe would wait for its writer, deaf to Ctrl-C.
  const Descriptor file(standard_input ? dup(STDIN_FILENO)
                                       : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file.is_open() || fstat(file.get(), &status) != 0) {
    refuse_unreadable(name);
  }
  const bool regular = S_ISREG(status.st_mode) && status.st_size > 0 && lseek(file.get(), 0, SEEK_CUR) == 0;
  Buffer bytes = regular ? read_regular(file.get(), status.st_size, name, control)
                         : read_stream(file.get(), name, control);
  return unpacked(std::move(name), std::move(bytes), control);
}

Contents load(std::string_view name, std::string_view bytes, const Control& control) {
  Buffer copy;
  copy.resize(bytes.size(), name, control);
  std::copy(bytes.begin(), bytes.end(), copy.data());
  return unpacked(std::string(name), std::move(copy), control);
}

void Source::refuse(const char* position, std::string_view what) const {
  throw BadInput(fmt::format("{}:{}: {}", name, line_at(text, position), what));
}

void Source::require_utf8(const char* position, std::string_view words) const {
  if (!is_utf8(words)) {
    refuse(position, fmt::format(R"({} is not UTF-8 text. Set encoding, for example to "windows-1252".)",
                                 excerpt(words)));
  }
}

std::string_view without_byte_order_mark(std::string_view text) {
  constexpr std::string_view kMark = "\ufeff";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view without_lines(std::string_view text, Index lines) {
  for (; lines > 0 && !text.empty(); --lines) take_line(text);
  return text;
}

Source as_text(Contents& contents, const std::string& encoding, const Control& control) {
  if (!encoding.empty()) {
    contents.bytes = to_utf8(contents, encoding, control);
  }
  refuse_if_not_text(contents);
  constexpr char kEndOfFileInDos = '\x1a';
  const std::size_t size = contents.bytes.size() - (contents.bytes.view().ends_with(kEndOfFileInDos) ? 1 : 0);
  contents.bytes.resize(size + 1, contents.name, control);
  contents.bytes.data()[size] = '\n';
  std::string_view text = contents.bytes.view();
  text.remove_suffix(text.ends_with("\n\n") ? 1 : 0);
  Source source{contents.name, without_byte_order_mark(text)};
  check_line_lengths(source);
  return source;
}

}  // namespace trivet::files
