// Lines for the shell that start a job on this machine.
#pragma once

#include <fmt/core.h>

#include <string>

namespace trivet::tests {

// What goes before the command. Open MPI leaves memory of its own allocated at exit, which LeakSanitizer
// would report.
inline std::string mpirun(int ranks) {
  return fmt::format("env ASAN_OPTIONS=detect_leaks=0 mpirun --allow-run-as-root --oversubscribe -n {} ",
                     ranks);
}

// Runs another command on the last rank. mpirun's own way, `A : B`, crashes that of Open MPI 5.0.7.
inline std::string mpirun(int ranks, const std::string& usual, const std::string& last) {
  return fmt::format("{}sh -c 'if [ $OMPI_COMM_WORLD_RANK = {} ]; then exec {}; else exec {}; fi'",
                     mpirun(ranks), ranks - 1, last, usual);
}

}  // namespace trivet::tests
