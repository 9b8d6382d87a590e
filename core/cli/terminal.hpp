// All that the command shows, and Ctrl-C.
#pragma once

#include <mutex>
#include <string>
#include <string_view>

#include "core/run/host.hpp"
#include "core/run/options.hpp"

namespace trivet::cli {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitInterrupted = 130;

// The first to standard output, the others to standard error. Control characters but the line end are spelt
// out.
void print(std::string_view text);
void print_aside(std::string_view text);
void print_error(std::string_view message);

// From now on those print nothing, for another rank speaks for this one.
void fall_silent();
[[nodiscard]] bool is_silent();

// For a rank that has failed and waits to tell the others. If they are deep in their work, it gives the
// message itself and ends, upon which the launcher ends them.
void end_if_kept_waiting(const Error& error);

int exit_status(const Error& error);

// Makes Ctrl-C stop the run. If the run does not answer in time, the process ends anyway.
void stop_on_interrupt(core::RunOptions& options);

// A line on standard error, if that is a terminal, which is gone when this is.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void follow(core::RunOptions& options);

 private:
  void update(const std::string& step, const char* stage, double done, double total);

  std::mutex mutex_;
  core::Stopwatch clock_;
  double next_drawing_ = 0.3;  // shorter runs show no bar
  bool drawn_ = false;
  std::string title_;
  double stage_began_ = 0;
  double done_at_first_ = 0;
};

}  // namespace trivet::cli
