// Undoes what loading libgomp does to a thread. Under OMP_PROC_BIND or OMP_PLACES it pins that thread to one
// core, and all threads that it starts inherit that. A Python process may hold several copies of libgomp.
#pragma once

#include <sched.h>

namespace trivet::core {

// The cores of the calling thread, and those among which a loaded libgomp spreads its own threads.
cpu_set_t allowed_cores();

// Lets the calling thread run on allowed_cores(), and in the end gives it the affinity that it had.
class Unpinned {
 public:
  Unpinned();
  Unpinned(const Unpinned&) = delete;
  Unpinned& operator=(const Unpinned&) = delete;
  ~Unpinned();

 private:
  cpu_set_t before_;
};

}  // namespace trivet::core
