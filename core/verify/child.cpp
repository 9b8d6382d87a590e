#include "core/verify/child.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>
#include <optional>

#include "core/base/wording.hpp"

namespace trivet::verify {
namespace {

// A message is this mark or a verdict's kind, then the text, padded to what a pipe passes in one piece.
constexpr char kActivity = '>';
using Packet = std::array<char, PIPE_BUF>;

int to_parent = -1;

void send(char mark, const std::string& text) {
  Packet packet{mark};
  text.copy(packet.data() + 1, packet.size() - 2);
  if (write(to_parent, packet.data(), packet.size()) < 0) _exit(1);
}

[[noreturn]] void be_child(const std::function<std::string()>& check, int pipe_end) {
  to_parent = pipe_end;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  const rlimit no_core_file{};
  setrlimit(RLIMIT_CORE, &no_core_file);
  dup2(STDERR_FILENO, STDOUT_FILENO);  // what a plugin prints stays out of the findings
  try {
    send(Verdict::kPassed, check());
  } catch (const NotChecked& reason) {
    send(Verdict::kSkipped, reason.what());
  } catch (const std::exception& fault) {
    send(Verdict::kFailed, fault.what());
  } catch (...) {
    send(Verdict::kFailed, "it lets an exception cross the boundary");
  }
  _exit(0);
}

// Follows the child up to its verdict. None if it ended without one.
std::optional<Verdict> listen(int pipe_end, double timeout_seconds, std::string& activity) {
  for (Packet packet;;) {
    pollfd awaited{.fd = pipe_end, .events = POLLIN};
    if (poll(&awaited, 1, static_cast<int>(1000 * timeout_seconds)) == 0)
      return Verdict{Verdict::kFailed, fmt::format("it gave no answer within {:g} s", timeout_seconds)};
    if (read(pipe_end, packet.data(), packet.size()) != std::ssize(packet)) return std::nullopt;
    std::string text(packet.data() + 1);
    if (packet[0] != kActivity) return Verdict{static_cast<Verdict::Kind>(packet[0]), std::move(text)};
    activity = std::move(text);
  }
}

std::string how_it_ended(int status) {
  if (WIFEXITED(status)) return fmt::format("it ended the process, with status {}", WEXITSTATUS(status));
  return fmt::format("it crashed ({})", strsignal(WTERMSIG(status)));
}

}  // namespace

void announce(const std::string& activity) { send(kActivity, activity); }

Verdict in_child(const std::function<std::string()>& check, double timeout_seconds) {
  std::array<int, 2> ends{};
  const pid_t child = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw Failure(fmt::format("no process can be started: {}", std::strerror(errno)));
  if (child == 0) be_child(check, ends[1]);
  close(ends[1]);
  std::string activity;
  const std::optional<Verdict> heard = listen(ends[0], timeout_seconds, activity);
  close(ends[0]);
  kill(child, SIGKILL);
  int status = 0;
  waitpid(child, &status, 0);
  Verdict verdict = heard.value_or(Verdict{Verdict::kFailed, how_it_ended(status)});
  if (verdict.kind == Verdict::kFailed) verdict.text = core::placed(activity, verdict.text);
  return verdict;
}

}  // namespace trivet::verify
