#include "core/cli/terminal.hpp"

#include <fmt/core.h>
#include <semaphore.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <system_error>
#include <thread>
#include <tuple>

#include "core/base/output_file.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/output/summary.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";

std::atomic<bool> silent = false;

std::string printable_lines(std::string_view text) {
  std::vector<std::string> lines = core::split(text, '\n');
  for (std::string& line : lines) line = files::printable(line);
  return core::joined(lines, "\n");
}

// Never destroyed: the watchdog may use it while the process ends.
struct Interruption {
  std::atomic<bool> asked = false;
  sem_t signalled{};
  std::mutex mutex;
  std::string account;  // of the output files
};
Interruption* interruption = nullptr;

void on_interrupt(int /*signal*/) {
  interruption->asked = true;
  sem_post(&interruption->signalled);
}

// A plugin may be deep in a call that cannot ask whether to stop. Ending here is safe, since a file has no
// name until it is whole.
void end_after_grace() {
  constexpr std::chrono::milliseconds kGrace(600);  // so that the answer comes within a second
  while (sem_wait(&interruption->signalled) != 0) continue;
  std::this_thread::sleep_for(kGrace);
  const std::scoped_lock lock(interruption->mutex);
  if (isatty(STDERR_FILENO) != 0) std::fputs(kClearLine, stderr);
  print_error(Stopped().what() + interruption->account);
  std::_Exit(kExitInterrupted);
}

std::string bar_of(double share) {
  constexpr int kWidth = 24;
  const auto filled = static_cast<std::size_t>(share * kWidth);
  return fmt::format("[{:<{}}] {:3.0f}%", std::string(filled, '#'), kWidth, 100 * share);
}

std::size_t terminal_columns() {
  constexpr std::size_t kUsual = 80;
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : kUsual;
}

}  // namespace

void fall_silent() { silent = true; }
bool is_silent() { return silent; }

void end_if_kept_waiting(const Error& error) {
  constexpr std::chrono::seconds kPatience(10);  // ranks that meet the same bad input do so within this
  std::thread([error, kPatience] {
    std::this_thread::sleep_for(kPatience);
    silent = false;
    print_error(error.what());
    std::_Exit(exit_status(error));
  }).detach();
}

int exit_status(const Error& error) {
  if (error.status() == TRIVET_STOPPED) return kExitInterrupted;
  return error.status() == TRIVET_BAD_INPUT ? kExitBadInput : kExitFailed;
}

void print(std::string_view text) {
  if (silent) return;
  // What a plugin has printed comes first.
  if (std::fflush(stdout) != 0 || !files::write_whole(STDOUT_FILENO, printable_lines(text)))
    throw Failure("standard output cannot be written: " + files::system_cause());
}

void print_aside(std::string_view text) {
  if (!silent) std::ignore = files::write_whole(STDERR_FILENO, printable_lines(text));
}

void print_error(std::string_view message) { print_aside(fmt::format("trivet: {}\n", message)); }

void stop_on_interrupt(core::RunOptions& options) {
  interruption = new Interruption;
  sem_init(&interruption->signalled, 0, 0);
  try {
    std::thread(end_after_grace).detach();
  } catch (
      const std::system_error&) {  // NOLINT(bugprone-empty-catch): Ctrl-C then waits for the plugin to ask
  }
  std::signal(SIGINT, on_interrupt);
  options.stop = [] { return interruption->asked.load(); };
  options.files_changed = [](const std::string& account) {
    const std::scoped_lock lock(interruption->mutex);
    interruption->account = account;
  };
}

ProgressBar::~ProgressBar() {
  if (drawn_) std::fputs(kClearLine, stderr);
}

void ProgressBar::follow(core::RunOptions& options) {
  if (silent || isatty(STDERR_FILENO) == 0) return;
  options.progress = [this](const std::string& step, const char* stage, double done, double total) {
    update(step, stage, done, total);
  };
}

void ProgressBar::update(const std::string& step, const char* stage, double done, double total) {
  constexpr double kSecondsBetweenDrawings = 0.1;
  constexpr double kSecondsBeforeEstimate = 0.25;
  const std::unique_lock lock(mutex_, std::try_to_lock);  // a worker never waits for the terminal
  if (!lock) return;
  const double now = clock_.seconds();
  if (std::string title = step + ": " + stage; title != title_ || done < done_at_first_) {
    title_ = std::move(title);
    stage_began_ = now;
    done_at_first_ = done;
  }
  if (now < next_drawing_) return;
  next_drawing_ = now + kSecondsBetweenDrawings;
  const double passed = now - stage_began_;
  const bool bounded = total > 0 && done >= 0;
  std::string line = files::printable(title_) + " ";
  line +=
      bounded ? bar_of(std::min(done / total, 1.0)) : fmt::format("{:.0f}, {:.0f} s so far", done, passed);
  if (bounded && done > done_at_first_ && done < total && passed > kSecondsBeforeEstimate)
    line += fmt::format(", about {} left",
                        core::spell_seconds(std::ceil(passed * (total - done) / (done - done_at_first_))));
  std::fputs((kClearLine + line.substr(0, terminal_columns() - 1)).c_str(), stderr);
  drawn_ = true;
}

}  // namespace trivet::cli
