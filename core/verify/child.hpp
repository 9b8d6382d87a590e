// Runs one check in a process of its own, so that a crash or a hang becomes a verdict.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace trivet::verify {

struct Verdict {
  enum Kind : char { kPassed = 'p', kSkipped = 's', kFailed = 'f' };
  Kind kind = kPassed;
  std::string text;
};

// Thrown by a check that cannot be made here. Any other exception fails the check.
struct NotChecked : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Tells the parent what the check is about to do, which a failure then names. It also restarts the timeout.
void announce(const std::string& activity);

// `check` gives a remark on what it did. This process must have only one thread.
Verdict in_child(const std::function<std::string()>& check, double timeout_seconds);

}  // namespace trivet::verify
