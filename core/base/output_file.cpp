#include "core/base/output_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/limits.h>
#include <poll.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <random>
#include <tuple>

#include "core/base/text.hpp"
#include "trivet/error.hpp"

namespace trivet::files {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kUsualMode = 0666;  // less the umask

[[noreturn]] void refuse(const fs::path& path, std::string_view cause) {
  throw BadInput(fmt::format("{}: cannot be written: {}.", printable(path.string()), cause));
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

// The right to write a file is not the right to rename another over it.
void check_replaceable(const fs::path& path, const fs::path& target, const struct stat& file) {
  struct stat folder {};
  const uid_t user = geteuid();
  if (stat(target.parent_path().c_str(), &folder) == 0 && (folder.st_mode & S_ISVTX) != 0 && user != 0 &&
      user != file.st_uid && user != folder.st_uid)
    refuse(path, "it is another user's file, and its folder is sticky. Choose another name");
  struct statx more {};
  if (statx(AT_FDCWD, target.c_str(), 0, 0, &more) != 0) return;
  if ((more.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0)
    refuse(path, "it is mounted on its own, so it cannot be replaced. Mount its folder instead");
  if ((more.stx_attributes & STATX_ATTR_APPEND) != 0) refuse(path, "it may only be added to");
}

// Gives a draft the owner, group, mode and access list of the file that it replaces, as far as the process
// may. Nobody gains access: another group gets no more than everyone had.
void inherit_access(int draft, const fs::path& target, const struct stat& earlier) {
  constexpr const char* kAccessList = "system.posix_acl_access";
  constexpr auto kUnchanged = static_cast<uid_t>(-1);
  constexpr int kOthersToGroup = 3;  // bits
  const bool same_group = fchown(draft, kUnchanged, earlier.st_gid) == 0;
  mode_t mode = earlier.st_mode & ACCESSPERMS;
  if (!same_group) mode &= ~S_IRWXG | (mode & S_IRWXO) << kOthersToGroup;
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t bytes = getxattr(target.c_str(), kAccessList, list.data(), list.size());
  fremovexattr(draft, kAccessList);  // the folder's default
  if (bytes > 0) fsetxattr(draft, kAccessList, list.data(), bytes, 0);
  fchmod(draft, mode);
  std::ignore = fchown(draft, earlier.st_uid, kUnchanged);
}

}  // namespace

bool is_standard_output(const fs::path& path) {
  struct stat named {};
  struct stat open {};
  return path == kStandardOutput ||
         (stat(path.c_str(), &named) == 0 && fstat(STDOUT_FILENO, &open) == 0 && !S_ISCHR(open.st_mode) &&
          named.st_dev == open.st_dev && named.st_ino == open.st_ino);
}

fs::path destination_of(fs::path path) {
  constexpr int kMostLinks = 40;  // as in Linux
  std::error_code failed;
  path = fs::absolute(path, failed);
  for (int links = 0; links < kMostLinks && fs::is_symlink(path, failed); ++links)
    path = path.parent_path() / fs::read_symlink(path, failed);
  const fs::path resolved = fs::weakly_canonical(path, failed);
  return failed ? path : resolved;
}

bool write_whole(int file, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(file, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno == EAGAIN) {  // a full pipe that its other users have set not to block
      pollfd wanted{.fd = file, .events = POLLOUT, .revents = 0};
      poll(&wanted, 1, -1);
    } else if (errno != EINTR) {
      return false;
    }
  }
  return true;
}

OutputFile::OutputFile(const fs::path& path) : path_(path) {
  struct stat earlier {};
  if (is_standard_output(path)) {  // it may be a log that the shell has opened, whose lines must stay
    file_ = Descriptor(dup(STDOUT_FILENO));
  } else if (!examine(path, earlier)) {
    target_ = destination_of(path);
    std::error_code reported_on_opening;
    fs::create_directories(target_.parent_path(), reported_on_opening);
    open_draft(kUsualMode);
  } else if (S_ISREG(earlier.st_mode)) {
    target_ = destination_of(path);
    check_replaceable(path, target_, earlier);
    open_draft(S_IRUSR | S_IWUSR);
    if (file_.is_open()) inherit_access(file_.get(), target_, earlier);
  } else {
    file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  }
  if (!file_.is_open()) {
    refuse(path, system_cause());
  }
}

OutputFile::~OutputFile() {
  if (!draft_.empty()) {
    unlink(draft_.c_str());
  }
}

void OutputFile::open_draft(unsigned mode) {
  // A nameless file can be given its name only through /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    file_ = Descriptor(open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  }
  if (!file_.is_open()) {
    draft_ = hidden_name();
    file_ = Descriptor(open(draft_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
  }
}

fs::path OutputFile::hidden_name() const {
  std::random_device random;
  return target_.parent_path() / fmt::format(".trivet-{:08x}{:08x}.part", random(), random());
}

void OutputFile::write(std::string_view bytes) {
  written_ += bytes.size();
  if (!write_whole(file_.get(), bytes)) {
    fail();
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
  if (is_standard_output(path) || (examine(path, earlier) && !S_ISREG(earlier.st_mode))) {
    return;
  }
  // Permissions do not tell all, so make a draft in the nearest folder that exists.
  fs::path first_missing = destination_of(path);
  std::error_code ignored;
  while (first_missing.has_relative_path() && !fs::exists(first_missing.parent_path(), ignored)) {
    first_missing = first_missing.parent_path();
  }
  const OutputFile trial(first_missing == destination_of(path) ? path : first_missing);
}

}  // namespace trivet::files
