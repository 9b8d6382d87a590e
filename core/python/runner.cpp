#include "core/python/runner.hpp"

#include <dlfcn.h>
#include <nanobind/nanobind.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <future>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "core/plugin/affinity.hpp"
#include "core/run/machine.hpp"

namespace trivet::python {
namespace {

namespace nb = nanobind;

constexpr std::chrono::milliseconds kSignalInterval(20);  // shorter than a person notices
// A loop of calls reuses its thread and that thread's OpenMP workers, and an idle process is left with
// neither.
constexpr std::chrono::seconds kIdleLife(1);

// A thread that does one task after another.
class Runner {
 public:
  static std::shared_ptr<Runner> started_on(std::packaged_task<void()>& task) {
    const auto runner = std::make_shared<Runner>();
    runner->take(task);
    try {
      std::thread([runner] { runner->serve(); }).detach();
    } catch (const std::system_error&) {
      throw Failure("the system refuses this process another thread. Raise its limit on memory or on tasks.");
    }
    return runner;
  }

  // False if the thread has ended, or was left behind by a fork.
  bool take(std::packaged_task<void()>& task) {
    if (process_ != getpid()) return false;
    {
      const std::scoped_lock lock(mutex_);
      if (ended_) return false;
      task_ = std::move(task);
    }
    given_.notify_one();
    return true;
  }

 private:
  void serve() {
    const core::Unpinned for_life;
    std::unique_lock lock(mutex_);
    while (given_.wait_for(lock, kIdleLife, [&] { return task_.valid(); })) {
      std::packaged_task<void()> task = std::move(task_);
      lock.unlock();
      task();
      lock.lock();
    }
    ended_ = true;
  }

  pid_t process_ = getpid();
  std::mutex mutex_;
  std::condition_variable given_;
  std::packaged_task<void()> task_;
  bool ended_ = false;
};

// Guarded by the GIL. Never destroyed, since other threads may still be calling as the process ends.
std::vector<std::shared_ptr<Runner>>& idle_runners() {
  static auto* const idle = new std::vector<std::shared_ptr<Runner>>();
  return *idle;
}

std::shared_ptr<Runner> hand_over(std::packaged_task<void()> task) {
  for (auto& idle = idle_runners(); !idle.empty();) {
    std::shared_ptr<Runner> runner = std::move(idle.back());
    idle.pop_back();
    if (runner->take(task)) return runner;
  }
  return Runner::started_on(task);
}

bool ends_soon(const std::future<void>& outcome) {
  PyThreadState* const state = PyEval_SaveThread();
  const bool ended = outcome.wait_for(kSignalInterval) == std::future_status::ready;
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    // An interpreter that is ending unwinds its daemon threads here, but the work still uses this one's
    // stack.
    for (;;) pause();
  }
  return ended;
}

}  // namespace

void run_aside(const std::function<void(const StopTest& stop)>& work) {
  std::atomic<bool> interrupted = false;
  std::packaged_task<void()> task([&] { work([&] { return interrupted.load(); }); });
  std::future<void> outcome = task.get_future();
  const std::shared_ptr<Runner> runner = hand_over(std::move(task));
  while (!ends_soon(outcome)) interrupted = interrupted || PyErr_CheckSignals() != 0;
  idle_runners().push_back(runner);
  if (interrupted) throw nb::python_error();
  outcome.get();
}

int default_threads(core::Host& host) {
  static const auto kOpenMpThreads = [&] {
    void* device = dlopen(host.catalog().file("device", "openmp").c_str(), RTLD_LAZY | RTLD_NOLOAD);
    return reinterpret_cast<int (*)()>(device != nullptr ? dlsym(device, "omp_get_max_threads") : nullptr);
  }();
  const int threads = core::default_threads();
  return kOpenMpThreads != nullptr ? std::min(threads, kOpenMpThreads()) : threads;
}

}  // namespace trivet::python
