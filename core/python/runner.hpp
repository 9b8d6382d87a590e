// Does work on a thread of the module's own, while the caller waits without the GIL and watches for signals.
//
// Signal handlers so run promptly, and never inside a plugin. And OpenMP's workers belong to a thread that
// never forks: in the child of one that has them, the next parallel loop would wait for them for ever.
#pragma once

#include <functional>

#include "core/run/host.hpp"

namespace trivet::python {

using StopTest = std::function<bool()>;

// The caller holds the GIL. If a signal's handler raises, as that of Ctrl-C does, the work is told to stop,
// and the handler's exception is thrown once it has. Else what the work throws is thrown here.
void run_aside(const std::function<void(const StopTest& stop)>& work);

// The threads of a call that names none: the host's default, within what threadpoolctl has set for the
// calling thread in the `openmp` device's runtime. The caller holds the GIL.
int default_threads(core::Host& host);

}  // namespace trivet::python
