#include "core/base/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <random>

#include "core/base/text.hpp"
#include "trivet/error.hpp"

namespace trivet::files {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kUsualMode = 0666;  // less the umask

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw BadInput(fmt::format("{}: cannot be written: {}.", printable(path.string()), cause));
}

fs::path follow_links(const fs::path& path) {
  std::error_code error;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  if (error) {
    refuse(path, error.message());
  }
  return target;
}

// Whether something is at `path` already. Throws if it must not be replaced.
bool examine(const fs::path& path, struct stat& status) {
  if (stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) {
      refuse(path, system_cause());
    }
    return false;
  }
  if (S_ISDIR(status.st_mode)) {
    refuse(path, "it is a folder");
  }
  if (access(path.c_str(), W_OK) != 0) {
    refuse(path, system_cause());
  }
  return true;
}

// /dev/stdout may lead to a log that the shell has opened. Replacing that would lose what it holds.
bool is_standard_output(const fs::path& path) { return path == kStandardOutput; }

}  // namespace

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  struct stat earlier {};
  const bool exists = examine(path, earlier);
  if (is_standard_output(path)) {
    file_ = Descriptor(dup(STDOUT_FILENO));
  } else if (exists && !S_ISREG(earlier.st_mode)) {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    target_ = follow_links(path);
    open_draft();
  }
  if (!file_.is_open()) {
    refuse(path, system_cause());
  }
  if (exists && !target_.empty()) {
    fchmod(file_.get(), earlier.st_mode & ACCESSPERMS);  // a private file stays private
  }
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) {
    unlink(draft_.c_str());
  }
}

void OutputFile::open_draft() {
  // A nameless file can be given its name only through /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kUsualMode));
  }
  if (!file_.is_open()) {
    draft_ = hidden_name();
    file_ = Descriptor(open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, kUsualMode));
  }
}

fs::path OutputFile::hidden_name() const {
  std::random_device random;
  return target_.parent_path() / fmt::format(".trivet-{:08x}{:08x}.part", random(), random());
}

void OutputFile::write(std::string_view bytes) {
  written_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t count = ::write(file_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) {
      fail();
    }
    bytes.remove_prefix(std::max<ssize_t>(count, 0));
  }
  // Sending the bytes to the disk as they come leaves `commit` little to wait for.
  constexpr std::size_t kFlushBytes = std::size_t{8} << 20;
  if (written_ - flushed_ >= kFlushBytes && !target_.empty()) {
    sync_file_range(file_.get(), static_cast<off_t>(flushed_), 0, SYNC_FILE_RANGE_WRITE);
    flushed_ = written_;
  }
}

void OutputFile::commit() {
  if (target_.empty()) {
    return;
  }
  // A network file system may tell of a full disk only now.
  if (fdatasync(file_.get()) != 0 && errno != EINVAL) {
    fail();
  }
  if (draft_.empty()) {
    draft_ = hidden_name();
    const std::string link = fmt::format("/proc/self/fd/{}", file_.get());
    if (linkat(AT_FDCWD, link.c_str(), AT_FDCWD, draft_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail();
    }
  }
  if (rename(draft_.c_str(), target_.c_str()) != 0) {
    fail();
  }
  draft_.clear();
}

void OutputFile::fail() const {
  const std::string cause = system_cause();
  throw Failure(fmt::format("{}: was not written: {}.", printable(path_.string()), cause));
}

void check_writable(const fs::path& path) {
  struct stat earlier {};
  if (examine(path, earlier) && !S_ISREG(earlier.st_mode)) {
    return;
  }
  // Permissions do not tell all, so make a draft in the nearest folder that exists.
  fs::path first_missing = follow_links(path);
  std::error_code ignored;
  while (first_missing.has_relative_path() && !fs::exists(first_missing.parent_path(), ignored)) {
    first_missing = first_missing.parent_path();
  }
  const OutputFile trial(first_missing == follow_links(path) ? path : first_missing);
}

}  // namespace trivet::files
