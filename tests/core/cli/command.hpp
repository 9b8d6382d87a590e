// Runs the built command as a user does, in a folder of its own, with the test plugins in reach.
#pragma once

#include <gtest/gtest.h>
#include <sys/types.h>

#include <string>
#include <vector>

#include "tests/support/folders.hpp"

namespace trivet::tests {

struct Ending {
  int status = -1;
  std::string out;
  std::string err;
};

::testing::AssertionResult holds(const std::string& text, const std::string& part);

class Command : public ::testing::Test {
 protected:
  void write(const std::string& name, const std::string& text) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> files() const;

  // A line for the shell, in which `trivet` is the command and $ODD the folder of the odd plugins.
  [[nodiscard]] pid_t start(const std::string& line) const;
  [[nodiscard]] Ending finish(pid_t process) const;
  Ending shell(const std::string& line) const { return finish(start(line)); }
  void await_output(const std::string& text) const;

  // Expects success and silence on standard error; gives standard output.
  std::string trivet(const std::string& arguments) const;
  // Expects that status, and a single message that holds each of `parts`.
  void expect_failure(const std::string& arguments, int status, const std::vector<std::string>& parts) const;

  ScratchFolder folder_;

 private:
  ScratchFolder streams_;
};

}  // namespace trivet::tests
