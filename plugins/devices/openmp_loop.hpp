// The parallel loop of the openmp device, which also runs the cuda device's work on the host.
#pragma once

#include <omp.h>
#include <sched.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>

#include "plugins/devices/thread_room.hpp"
#include "trivet/backend.hpp"

namespace trivet::devices {

class OpenMpLoop : public OpenDevice {
 public:
  using OpenDevice::OpenDevice;

 private:
  // OMP_STACKSIZE, which counts kilobytes unless it ends in B, M or G; 0 if it is not set.
  static std::size_t stack_bytes() {
    const char* text = std::getenv("OMP_STACKSIZE");
    if (text == nullptr) return 0;
    char* unit = nullptr;
    const std::size_t size = std::strtoull(text, &unit, 10);
    while (*unit == ' ') ++unit;
    const int letter = std::toupper(*unit);
    return size << (letter == 'B' ? 0 : letter == 'M' ? 20 : letter == 'G' ? 30 : 10);
  }

  // libgomp keeps a team for each calling thread, of the size that it last asked for. This gives that size,
  // after growing the team toward `workers` as far as threads can be started.
  static int team_of(int workers) {
    static const std::size_t kStackBytes = stack_bytes();
    thread_local int asked = 1;
    thread_local int team = 1;
    if (std::exchange(asked, workers) == workers || workers <= team) return team = std::min(team, workers);
    team += room_for_threads(workers - team, kStackBytes);
    // Under OMP_PROC_BIND a thread's first team pins it, and with it the threads that it starts later.
    cpu_set_t cores;
    const bool known = sched_getaffinity(0, sizeof cores, &cores) == 0;
    const int size = team;
#pragma omp parallel num_threads(size)
    if (omp_get_thread_num() == 0 && known) sched_setaffinity(0, sizeof cores, &cores);
    return team;
  }

  void parallel_for(Index count, trivet_body body, void* context) noexcept override {
    const int team = team_of(abi().workers);
    if (team == 1) {
      for (Index index = 0; index < count; ++index) body(context, index, 0);
      return;
    }
#pragma omp parallel for schedule(dynamic) num_threads(team)
    for (Index index = 0; index < count; ++index) body(context, index, omp_get_thread_num());
  }
};

}  // namespace trivet::devices
