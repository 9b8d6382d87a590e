// Runs built plugins as the host does, on each backend.
//
//   class Scale : public OnEachBackend {};
//   TRIVET_ON_EACH_BACKEND(Scale);
//   TEST_P(Scale, Centres) { const Outcome outcome = run("scale", {.inputs = {{"points", matrix(1, {1,
//   3})}}}); }
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>

#include "tests/support/folders.hpp"
#include "tests/support/values.hpp"

namespace trivet::tests {

// Odd, and more than a small machine's cores, so that work divides unevenly.
inline constexpr int kThreads = 3;

// The CUDA plugins, compiled for the host (tests/emulator).
inline constexpr const char* kEmulator = "emulator";

// Both are loaded once and kept. They throw BadInput if the backend is unusable here.
const core::AlgorithmPlugin& plugin(const std::string& algorithm, const std::string& backend);
const trivet_device& device(const std::string& backend, int threads = kThreads);

Outcome run_on(const std::string& backend, const std::string& algorithm, const Request& request,
               int threads = kThreads);
// One thread a rank; gives every rank's outcome.
std::vector<Outcome> run_on_ranks(int ranks, const std::string& backend, const std::string& algorithm,
                                  const Request& request);

// The error that `work` throws; the test fails if it throws none.
Error error_of(const std::function<void()>& work);

// Runs `check` once on each SIMD target of this CPU.
void on_each_simd_target(const std::function<void()>& check);

// For SetUp(): skips the test if the backend is cuda and there is no GPU.
void skip_without(const std::string& backend);

class OnEachBackend : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { skip_without(backend()); }
  static const std::string& backend() { return GetParam(); }
  static Outcome run(const std::string& algorithm, const Request& request, int threads = kThreads) {
    return run_on(backend(), algorithm, request, threads);
  }
};

}  // namespace trivet::tests

// Tests are named like Backends/Suite.Test/cuda.
#define TRIVET_ON_EACH_BACKEND(Suite)                                                        \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite,                                                  \
                           ::testing::Values("serial", "openmp", "tbb", "cuda", "emulator"), \
                           [](const auto& backend) { return backend.param; })
// For the suites of trivet_add_gpu_test().
#define TRIVET_ON_THE_GPU(Suite)                                                   \
  INSTANTIATE_TEST_SUITE_P(Backends, Suite, ::testing::Values(TRIVET_GPU_BACKEND), \
                           [](const auto& backend) { return backend.param; })
