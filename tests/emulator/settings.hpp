// The GPU that the emulator pretends to be. A test sets it through settings(), or for another process in the
// environment: TRIVET_EMULATED_GPU="name=Tesla T4,capability=75,memory=1e6".
#pragma once

#include <cstdint>
#include <string>

namespace trivet::emulator {

struct Settings {
  std::string name = "emulated GPU";
  std::int64_t capability = 90;  // ten times the major number, plus the minor
  std::int64_t built_for = 75;   // a GPU of lower capability finds no kernel image
  // Few, so that small inputs take the paths that large ones take on a real GPU.
  std::int64_t multiprocessors = 2;
  std::int64_t float64_ratio = 2;        // how many times faster float32 is
  std::int64_t bandwidth = 1000;         // in GB/s
  std::int64_t memory = 8'000'000'000;   // in bytes
  std::int64_t allocations = INT64_MAX;  // later ones fail, as if another program had taken the memory
  std::int64_t launches = INT64_MAX;     // later ones fail with `launch_error`
  std::int64_t launch_error = 700;       // a cudaError_t
  std::int64_t sealed = 0;               // not 0: the host faults if it touches the GPU's memory. Slow.
  std::int64_t seed = 1;                 // of the order of blocks, warps and lanes
};

Settings& settings();

// What has happened so far. A test may reset any but `used` and `pooled`.
struct Counters {
  std::int64_t used = 0;    // bytes in live allocations
  std::int64_t peak = 0;    // of `used`
  std::int64_t pooled = 0;  // bytes that other programs cannot have: `used`, and what the pool keeps
  std::int64_t launches = 0;
  std::int64_t pinned_bytes_copied = 0;
  std::int64_t rechecks = 0;  // pairs that a search's filter has let pass
};

Counters& counters();

// Ends the process, as a fault in a kernel or a misuse of the runtime does.
[[noreturn]] void die(const std::string& fault);

}  // namespace trivet::emulator
