#include "tests/core/cli/command.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

namespace trivet::tests {
namespace {

std::string contents(const std::filesystem::path& file) {
  std::ostringstream text;
  text << std::ifstream(file).rdbuf();
  return text.str();
}

std::string in_quotes(const std::filesystem::path& path) { return "'" + path.string() + "'"; }

}  // namespace

::testing::AssertionResult holds(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
}

void Command::write(const std::string& name, const std::string& text) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  std::ofstream(folder_ / name) << text;
}

std::string Command::read(const std::string& name) const { return contents(folder_ / name); }

std::vector<std::string> Command::files() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(folder_.path()))
    names.push_back(entry.path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

pid_t Command::start(const std::string& line) const {
  const std::filesystem::path plugins = build_folder() / "test_plugins";
  std::filesystem::remove(streams_ / "out");
  const std::string script =
      "cd " + in_quotes(folder_.path()) + "; PATH=" + in_quotes(build_folder() / "bin") +
      ":$PATH; export TRIVET_PLUGIN_PATH=" + in_quotes(plugins) + " ODD=" + in_quotes(plugins / "odd") +
      "; exec >" + in_quotes(streams_ / "out") + " 2>" + in_quotes(streams_ / "err") + "; " + line;
  std::array<const char*, 4> arguments{"sh", "-c", script.c_str(), nullptr};
  pid_t process = 0;
  if (posix_spawnp(&process, "sh", nullptr, nullptr, const_cast<char**>(arguments.data()), environ) != 0)
    throw std::runtime_error("the shell cannot be started");
  return process;
}

Ending Command::finish(pid_t process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), contents(streams_ / "out"),
          contents(streams_ / "err")};
}

void Command::await_output(const std::string& text) const {
  constexpr int kTries = 30000;
  for (int i = 0; i < kTries && !holds(contents(streams_ / "out"), text); ++i) usleep(1000);
  EXPECT_TRUE(holds(contents(streams_ / "out"), text));
}

std::string Command::trivet(const std::string& arguments) const {
  const Ending ending = shell("trivet " + arguments);
  EXPECT_EQ(ending.status, 0) << arguments;
  EXPECT_EQ(ending.err, "") << arguments;
  return ending.out;
}

void Command::expect_failure(const std::string& arguments, int status,
                             const std::vector<std::string>& parts) const {
  const Ending ending = shell("trivet " + arguments);
  EXPECT_EQ(ending.status, status) << arguments << '\n' << ending.err;
  EXPECT_EQ(ending.out, "") << arguments;
  EXPECT_TRUE(ending.err.starts_with("trivet: ") && !holds(ending.err, "\ntrivet: ")) << ending.err;
  for (const std::string& part : parts) EXPECT_TRUE(holds(ending.err, part)) << arguments;
}

}  // namespace trivet::tests
