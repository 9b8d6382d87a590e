// The fixture of the tests that run `eigen` whole.
#pragma once

#include <gmock/gmock.h>

#include "core/formats/read.hpp"
#include "tests/plugins/eigen/reference.hpp"
#include "tests/support/backends.hpp"
#include "trivet/call.hpp"

namespace trivet::tests {

inline Value public_matrix(const std::string& name) {
  return files::read_table(shared_data("matrices/" + name + ".mtx.gz"), {}, {}).cells;
}

// A call that only lends a device, for testing the solver's parts.
class BareCall {
 public:
  explicit BareCall(const std::string& backend, int threads = kThreads)
      : raw_{.device = &device(backend, threads)} {
    raw_.memory_bytes = Index{1} << 32;
    raw_.begin_phase = [](void*, const char*) {};
    raw_.end_phase = [](void*) {};
    raw_.note = [](void*, const char*) {};
    raw_.progress = [](void*, const char*, double, double) { return 0; };
  }
  [[nodiscard]] Call get() const { return Call(raw_); }

 private:
  trivet_call raw_;
};

// A request for the k smallest pairs, to which more can be added.
struct Job : Request {
  explicit Job(const Value& matrix) { input("matrix", matrix); }
  Job(const Value& matrix, Index k) { input("matrix", matrix).set("k", k); }

  Job& input(const std::string& name, const Value& value) {
    inputs[name] = value;
    return *this;
  }
  Job& set(const std::string& name, const Scalar& value) {
    parameters[name] = {value};
    return *this;
  }
  Job& between(double lower, double upper) {
    parameters["interval"] = {lower, upper};
    return *this;
  }
};

inline std::string preconditioner_of(const Outcome& outcome) {
  return std::get<std::string>(figure(outcome, "preconditioner"));
}

// Its parameter is a backend, or a number of ranks of the backend serial.
class Solving : public OnEachBackend {
 protected:
  static int ranks() { return std::isdigit(GetParam().front()) != 0 ? std::stoi(GetParam()) : 0; }

  void SetUp() override {
    if (ranks() == 0) OnEachBackend::SetUp();
  }

  // All ranks must give the same bits.
  static Outcome run(const std::string& algorithm, const Request& request) {
    if (ranks() == 0) return OnEachBackend::run(algorithm, request);
    const std::vector<Outcome> outcomes = run_on_ranks(ranks(), "serial", algorithm, request);
    for (const Outcome& other : outcomes) {
      for (const char* output : {"values", "vectors", "residuals"}) {
        EXPECT_TRUE(cells(other.outputs.at(output)) == cells(outcomes.front().outputs.at(output))) << output;
      }
    }
    return outcomes.front();
  }

  // Runs the job, and checks its answer.
  static Outcome solve(const Job& job) {
    Outcome outcome = run("eigen", job);
    expect_smallest_pairs(job, outcome);
    return outcome;
  }

  static void expect_error(const Job& job, trivet_status status, const std::string& words) {
    const Error error = error_of([&] { run("eigen", job); });
    EXPECT_EQ(error.status(), status) << error.what();
    EXPECT_THAT(error.what(), ::testing::HasSubstr(words));
  }
};

}  // namespace trivet::tests

// Tests are named like Ranks/Suite.Test/3.
#define TRIVET_ON_RANKS(Suite, ...)                                      \
  INSTANTIATE_TEST_SUITE_P(Ranks, Suite, ::testing::Values(__VA_ARGS__), \
                           [](const auto& ranks) { return ranks.param; })
