// The checks that run an algorithm.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <future>

#include "core/base/wording.hpp"
#include "core/plugin/agreement.hpp"
#include "core/run/host.hpp"
#include "core/verify/cases.hpp"
#include "core/verify/checks.hpp"
#include "core/verify/child.hpp"
#include "core/verify/trial.hpp"

namespace trivet::verify {
namespace {

// A call that may be long is told to stop after this.
constexpr double kPatienceSeconds = 0.03;
// How soon a user's Ctrl-C must be answered.
constexpr double kSecondsToStop = 1;
// Samples grow up to these sizes in search of a long run. Distances take the square of their rows.
constexpr Index kMostRows = 500'000;
constexpr Index kMostRowsOfDistances = 2'000;

Pair pair_of(const Subject& subject, const std::string& backend) {
  return {*subject.catalog.pair(subject.name, backend), open_device(subject.catalog, backend),
          [&subject, backend](const char* name) { return subject.catalog.extension(name, backend); }};
}

Ending attempt(const Pair& pair, const Case& sought) {
  announce(sought.name);
  core::Request request = request_of(sought);
  if (sought.may_be_endless)
    request.progress = [clock = core::Stopwatch()](auto...) { return clock.seconds() > kPatienceSeconds; };
  return pair.attempt(std::move(request));
}

// The ordinary cases that the plugin takes. It may refuse them, but not fail on them.
std::vector<Case> accepted_cases(const Pair& pair) {
  std::vector<Case> accepted;
  std::string refusal;
  const auto accepts = [&](const Case& sought) {
    const Ending ending = attempt(pair, sought);
    if (ending.status == TRIVET_FAILED) throw Failure("it fails on ordinary data: " + ending.message);
    if (ending.status == TRIVET_OK) accepted.push_back(sought);
    refusal = ending.message;
    return ending.status == TRIVET_OK;
  };
  for (const Case& sought : ordinary_cases(pair.plugin.declaration)) {
    if (!accepts(sought)) std::ranges::for_each(lesser_cases(sought), accepts);
  }
  if (accepted.empty()) throw NotChecked("it refuses every sample: " + refusal);
  return accepted;
}

std::string attempt_all(const Pair& pair, const std::vector<Case>& cases) {
  const auto refused = std::ranges::count_if(cases, [&](const Case& sought) {
    const trivet_status status = attempt(pair, sought).status;
    return status == TRIVET_BAD_INPUT || status == TRIVET_FAILED;
  });
  return fmt::format("{}, {} of them refused with a reason", core::counted(std::ssize(cases), "call"),
                     refused);
}

// `how` says what set the second call apart, as in "on a second run".
void expect_same(const Pair& pair, const Ending& first, const Ending& second, const std::string& how) {
  if (first.status == TRIVET_STOPPED || second.status == TRIVET_STOPPED) return;
  if ((first.status == TRIVET_OK) != (second.status == TRIVET_OK)) {
    throw Failure(fmt::format("it {} {}: {}{}", second.status == TRIVET_OK ? "fails, except" : "fails", how,
                              first.message, second.message));
  }
  const core::Agreement agreement =
      core::agreement_of(pair.plugin.declaration, first.outcome, second.outcome);
  if (!agreement.differences.empty())
    throw Failure(fmt::format("the results differ {}: {}", how, core::joined(agreement.differences, "; ")));
}

// Tells it to stop at its 1st, 4th, 16th ... question, until it asks no more. Gives how often it stopped.
Index stop_at_each_stage(const Pair& pair, const Case& sought) {
  const Ending whole = attempt(pair, sought);
  Index stops = 0;
  for (Index last = 1;; last *= 4, ++stops) {
    announce(fmt::format("{}, stopped at question {}", sought.name, last));
    std::atomic<Index> questions = 0;
    core::Request request = request_of(sought);
    request.progress = [&](auto...) { return ++questions >= last; };
    const Ending ending = pair.attempt(request);
    expect_same(pair, whole, ending, "after a run was stopped");
    if (ending.status != TRIVET_STOPPED) return stops;
  }
}

// Grows the sample until a run is long enough to be stopped in its course.
void stop_a_long_run(const Pair& pair, const Case& base) {
  const bool square = std::ranges::count(base.inputs, TRIVET_FORM_DISTANCES, &Input::form) != 0;
  bool was_late = false;  // once is forgiven, since a virtual machine's stalls count as the process's time
  for (Index rows = 4 * base.sample.rows; rows <= (square ? kMostRowsOfDistances : kMostRows);) {
    const Case sought = with_sample(base, core::counted(rows, "row"), {.rows = rows});
    announce(sought.name);
    core::Request request = request_of(sought);
    const core::Stopwatch clock;
    const std::clock_t began = std::clock();
    request.progress = [&](auto...) { return clock.seconds() > kPatienceSeconds; };
    const Ending ending = pair.attempt(request);
    // On a busy machine, only the time in which the process ran is the plugin's.
    const double worked = static_cast<double>(std::clock() - began) / CLOCKS_PER_SEC;
    const double late = std::min(clock.seconds(), worked) - kPatienceSeconds;
    if (late > kSecondsToStop && was_late)
      throw Failure(fmt::format("it works for {:.1f} s without asking whether to stop", late));
    was_late = late > kSecondsToStop;
    if (was_late) continue;
    if (ending.status != TRIVET_OK) return;
    rows *= 4;
  }
}

void repeat_with_one_output(const Pair& pair, core::Request request, const Ending& whole) {
  for (const auto& [name, value] : whole.outcome.outputs) {
    request.wanted = {{name}};
    Ending expected = whole;
    Ending alone = pair.attempt(request);
    for (Ending* ending : {&expected, &alone}) {
      std::erase_if(ending->outcome.outputs,
                    [&](const auto& made) { return !request.wanted->contains(made.first); });
    }
    expect_same(pair, expected, alone, fmt::format("when only {} is wanted", name));
  }
}

void repeat(const Pair& pair, const Case& sought) {
  const Ending first = attempt(pair, sought);
  core::Request request = request_of(sought);
  expect_same(pair, first, pair.attempt(request), "on a second run");
  repeat_with_one_output(pair, request, first);
  request.extension = pair.extension;
  request.prepared = core::prepare(pair.plugin, request, *pair.device);
  if (request.prepared) expect_same(pair, first, pair.attempt(request), "on a prepared state");
  std::future<Ending> beside = std::async(std::launch::async, [&] { return pair.attempt(request); });
  expect_same(pair, first, pair.attempt(request), "in two calls at once");
  expect_same(pair, first, beside.get(), "in two calls at once");
}

// Takes the liberties that any device may: another order, and other workers. So a race shows on every run.
std::shared_ptr<const trivet_device> backward_device(trivet_device serial) {
  serial.workers = kThreads;
  serial.parallel_for = [](void* /*self*/, Index count, trivet_body body, void* context) {
    for (Index index = count - 1; index >= 0; --index)
      body(context, index, static_cast<int>(index % kThreads));
  };
  return std::make_shared<trivet_device>(serial);
}

}  // namespace

std::string check_parameters(const Subject& subject) {
  const Pair pair = pair_of(subject, subject.backend);
  accepted_cases(pair);
  return attempt_all(pair, parameter_cases(pair.plugin.declaration));
}

std::string check_odd_inputs(const Subject& subject) {
  const Pair pair = pair_of(subject, subject.backend);
  std::string remark = attempt_all(pair, odd_cases(pair.plugin.declaration));
  for (const Case& sought : accepted_cases(pair)) {
    const Ending contiguous = attempt(pair, sought);
    expect_same(pair, contiguous, attempt(pair, with_sample(sought, "strided", {.strided = true})),
                "when the cells lie apart");
  }
  return remark;
}

std::string check_cancelling(const Subject& subject) {
  const Pair pair = pair_of(subject, subject.backend);
  const std::vector<Case> cases = accepted_cases(pair);
  Index stops = 0;
  for (const Case& sought : cases) stops += stop_at_each_stage(pair, sought);
  stop_a_long_run(pair, cases.front());
  return "stopped at " + core::counted(stops, "point");
}

std::string check_repeatability(const Subject& subject) {
  const Pair pair = pair_of(subject, subject.backend);
  for (const Case& sought : accepted_cases(pair)) repeat(pair, sought);
  return "";
}

std::string check_agreement(const Subject& subject) {
  if (subject.catalog.file(subject.name, core::kSerial).empty())
    throw NotChecked(fmt::format("there is no {}.serial.so", subject.name));
  const Pair serial = pair_of(subject, core::kSerial);
  const bool own = subject.backend == core::kSerial;
  const Pair pair = own ? Pair{serial.plugin, backward_device(*serial.device), serial.extension}
                        : pair_of(subject, subject.backend);
  const std::string how = own ? "on a loop that runs backwards" : "on " + subject.backend;
  Index compared = 0;
  for (const auto& cases : {accepted_cases(serial), parameter_cases(serial.plugin.declaration),
                            odd_cases(serial.plugin.declaration)}) {
    for (const Case& sought : cases) {
      const Ending expected = attempt(serial, sought);
      if (expected.status == TRIVET_STOPPED) continue;
      const Ending ending = attempt(pair, sought);
      expect_same(pair, expected, ending, how);
      compared += ending.status == TRIVET_OK ? 1 : 0;
    }
  }
  return fmt::format("{} as on serial, {}", core::counted(compared, "result"), how);
}

}  // namespace trivet::verify
