// GPUs for the emulator to be, from their makers' data sheets, and a fixture that sets one.
#pragma once

#include "tests/emulator/settings.hpp"
#include "tests/support/backends.hpp"
#include "trivet/device.hpp"

namespace trivet::tests {

using emulator::counters;
using emulator::settings;

inline const emulator::Settings kH200{.name = "H200", .multiprocessors = 132, .bandwidth = 4800};
inline const emulator::Settings kRtx4090{
    .name = "RTX 4090", .capability = 89, .multiprocessors = 128, .float64_ratio = 64, .bandwidth = 1008};
inline const emulator::Settings kT4{
    .name = "Tesla T4", .capability = 75, .multiprocessors = 40, .float64_ratio = 32, .bandwidth = 320};

class OnMadeUpGpu : public ::testing::Test {
 protected:
  void TearDown() override { settings() = before_; }

  // The plugins know a GPU's speed by its name, so each made-up one needs its own.
  static std::shared_ptr<const trivet_device> open(const emulator::Settings& gpu) {
    settings() = gpu;
    auto device = core::load_backend(emulator_folder() / "device.cuda.so").open(0, kThreads);
    counters() = {.used = counters().used, .pooled = counters().used};
    return device;
  }

 private:
  emulator::Settings before_ = settings();
};

}  // namespace trivet::tests
