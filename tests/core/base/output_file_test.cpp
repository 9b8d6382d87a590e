// What replacing a file keeps, and what is refused before any work.
#include "core/base/output_file.hpp"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <grp.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <fstream>
#include <sstream>
#include <thread>

#include "tests/support/folders.hpp"
#include "trivet/error.hpp"

namespace trivet::files {
namespace {

namespace fs = std::filesystem;

constexpr uid_t kOwner = 4321;
constexpr gid_t kGroup = 4322;
constexpr uid_t kStranger = 4323;

void replace(const fs::path& path) {
  check_writable(path);
  OutputFile file(path);
  file.write("later");
  file.commit();
}

std::string contents(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

TEST(OutputFile, FollowsALinkToAFileThatIsNotThereYet) {
  const tests::ScratchFolder folder;
  fs::create_symlink("next.csv", folder / "out.csv");
  fs::create_symlink("new/result.csv", folder / "next.csv");
  replace(folder / "out.csv");
  EXPECT_TRUE(fs::is_symlink(folder / "out.csv"));
  EXPECT_EQ(contents(folder / "new/result.csv"), "later");
}

TEST(OutputFile, AddsToStandardOutputUnderAnyName) {
  const tests::ScratchFolder folder;
  fs::create_symlink(kStandardOutput, folder / "out.csv");
  testing::internal::CaptureStdout();  // into a regular file
  std::ignore = write_whole(STDOUT_FILENO, "earlier ");
  replace(folder / "out.csv");
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "earlier later");
}

TEST(OutputFile, WaitsForRoomInAPipeThatDoesNotBlock) {
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe(ends.data()), 0);
  ASSERT_EQ(fcntl(ends[1], F_SETFL, O_NONBLOCK), 0);
  const std::string bytes(1 << 20, 'x');
  std::size_t received = 0;
  std::thread reader([&] {
    std::array<char, 64> piece{};  // far slower than the writer
    for (ssize_t count = 0; (count = read(ends[0], piece.data(), piece.size())) > 0;) received += count;
  });
  std::fflush(stdout);
  const Descriptor usual(dup(STDOUT_FILENO));
  dup2(Descriptor(ends[1]).get(), STDOUT_FILENO);
  std::string failure;
  try {
    OutputFile(kStandardOutput).write(bytes);
  } catch (const Error& error) {
    failure = error.what();
  }
  dup2(usual.get(), STDOUT_FILENO);
  reader.join();
  close(ends[0]);
  EXPECT_EQ(failure, "");
  EXPECT_EQ(received, bytes.size());
}

class AnothersFile : public testing::Test {
 protected:
  void SetUp() override {
    std::ofstream(file) << "earlier";
    if (geteuid() != 0 || chown(file.c_str(), kOwner, kGroup) != 0)
      GTEST_SKIP() << "only root can make another user's file";
    chmod(folder.path().c_str(), 0777);
  }

  // Ends the process, with 2 and the message if the file is refused.
  [[noreturn]] void as_stranger(void (*work)(const fs::path&), gid_t group) const {
    if (setgroups(1, &group) != 0 || setgid(kStranger) != 0 || setuid(kStranger) != 0) std::_Exit(1);
    try {
      work(file);
    } catch (const BadInput& error) {
      std::fputs(error.what(), stderr);
      std::_Exit(2);
    }
    std::_Exit(0);
  }

  void expect_replaced(uid_t owner, gid_t group, mode_t mode) const {
    struct stat status {};
    stat(file.c_str(), &status);
    EXPECT_EQ(contents(file), "later");
    EXPECT_EQ(std::tuple(status.st_uid, status.st_gid, status.st_mode & ACCESSPERMS),
              std::tuple(owner, group, mode));
  }

  tests::ScratchFolder folder;
  fs::path file = folder / "out.csv";
};

TEST_F(AnothersFile, KeepsItsOwnerAndGroup) {
  chmod(file.c_str(), 0640);
  replace(file);
  expect_replaced(kOwner, kGroup, 0640);
}

TEST_F(AnothersFile, KeepsItsGroupForAMemberWhoCannotKeepItsOwner) {
  chmod(file.c_str(), 0660);
  EXPECT_EXIT(as_stranger(replace, kGroup), testing::ExitedWithCode(0), "");
  expect_replaced(kStranger, kGroup, 0660);
}

TEST_F(AnothersFile, GivesANewGroupNoMoreThanEveryoneHad) {
  chmod(file.c_str(), 0662);
  EXPECT_EXIT(as_stranger(replace, kStranger), testing::ExitedWithCode(0), "");
  expect_replaced(kStranger, kStranger, 0622);
}

// Without the list, its mask would become the group's rights.
TEST_F(AnothersFile, KeepsItsAccessList) {
  constexpr const char* kName = "system.posix_acl_access";
  // Version 2, then rights << 16 | tag and an id for the owner, one more user, the group, the mask and
  // others.
  constexpr std::array<std::uint32_t, 11> kList{2,   0x60001, ~0U, 0x40002, kStranger, 0x4,
                                                ~0U, 0x40010, ~0U, 0x20,    ~0U};
  if (setxattr(file.c_str(), kName, kList.data(), sizeof kList, 0) != 0)
    GTEST_SKIP() << "no access lists here";
  replace(file);
  std::array<std::uint32_t, 11> list{};
  getxattr(file.c_str(), kName, list.data(), sizeof list);
  EXPECT_EQ(list, kList);
}

TEST_F(AnothersFile, InAStickyFolderIsRefusedBeforeTheWork) {
  chmod(file.c_str(), 0666);
  chmod(folder.path().c_str(), 01777);
  EXPECT_EXIT(as_stranger(check_writable, kStranger), testing::ExitedWithCode(2),
              "another user's file.*sticky");
  EXPECT_EQ(contents(file), "earlier");
}

}  // namespace
}  // namespace trivet::files
