// Finds how many threads the process can start. libgomp and TBB end the process when one of theirs does not
// start, as under `ulimit -v` or a container's limit on tasks, so the devices try first.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <mutex>
#include <vector>

namespace trivet::devices {

// `wanted`, if that many further threads and a spare can run at once. Else half of those that can, which
// leaves room for the work's memory and for other threads. A stack of 0 bytes is the default one.
inline int room_for_threads(int wanted, std::size_t stack_bytes) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes != 0) pthread_attr_setstacksize(&attributes, stack_bytes);
  const auto wait = [](void* gate) -> void* {
    const std::scoped_lock passed(*static_cast<std::mutex*>(gate));
    return nullptr;
  };
  std::vector<pthread_t> threads(wanted + 1);
  int started = 0;
  std::mutex gate;
  gate.lock();
  while (started <= wanted && pthread_create(&threads[started], &attributes, wait, &gate) == 0) ++started;
  gate.unlock();
  for (int thread = 0; thread < started; ++thread) pthread_join(threads[thread], nullptr);
  pthread_attr_destroy(&attributes);
  return started > wanted ? wanted : started / 2;
}

}  // namespace trivet::devices
