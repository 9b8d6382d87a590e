// The fixture of the tests that run `eigen` whole.
#pragma once

#include <gmock/gmock.h>

#include "core/files/read.hpp"
#include "tests/plugins/eigen/reference.hpp"
#include "tests/support/backends.hpp"

namespace trivet::tests {

inline Value public_matrix(const std::string& name) {
  return files::read_sparse(shared_data("matrices/" + name + ".mtx.gz"), {});
}

// A request for the k smallest pairs, to which more can be added.
struct Job : Request {
  Job(const Value& matrix, Index k) { input("matrix", matrix).set("k", k); }

  Job& input(const std::string& name, const Value& value) {
    inputs[name] = value;
    return *this;
  }
  Job& set(const std::string& name, const Scalar& value) {
    parameters[name] = {value};
    return *this;
  }
};

class Solving : public OnEachBackend {
 protected:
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
