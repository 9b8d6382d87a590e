#include "core/plugin/affinity.hpp"

#include <dlfcn.h>
#include <link.h>

#include <cstring>
#include <string>
#include <vector>

namespace trivet::core {
namespace {

// Every core, on a machine that has more than a cpu_set_t holds.
cpu_set_t own_affinity() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) != 0) std::memset(&cores, 0xff, sizeof cores);
  return cores;
}

std::vector<std::string> loaded_copies_of_libgomp() {
  std::vector<std::string> files;
  const auto visit = [](dl_phdr_info* library, std::size_t /*size*/, void* found) {
    if (std::strstr(library->dlpi_name, "/libgomp") != nullptr)
      static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
    return 0;
  };
  dl_iterate_phdr(visit, &files);
  return files;
}

// A libgomp that binds no thread has no places.
void add_places(void* libgomp, cpu_set_t& cores) {
  const auto places = reinterpret_cast<int (*)()>(dlsym(libgomp, "omp_get_num_places"));
  const auto size_of = reinterpret_cast<int (*)(int)>(dlsym(libgomp, "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(libgomp, "omp_get_place_proc_ids"));
  for (int place = 0; places != nullptr && place < places(); ++place) {
    std::vector<int> members(size_of(place));
    list(place, members.data());
    for (const int core : members) CPU_SET(core, &cores);
  }
}

}  // namespace

cpu_set_t allowed_cores() {
  cpu_set_t cores = own_affinity();
  for (const std::string& file : loaded_copies_of_libgomp()) {
    void* libgomp = dlopen(file.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (libgomp == nullptr) continue;
    add_places(libgomp, cores);
    dlclose(libgomp);
  }
  return cores;
}

Unpinned::Unpinned() : before_(own_affinity()) {
  const cpu_set_t cores = allowed_cores();
  if (!CPU_EQUAL(&cores, &before_)) sched_setaffinity(0, sizeof cores, &cores);
}

Unpinned::~Unpinned() {
  const cpu_set_t now = own_affinity();
  if (!CPU_EQUAL(&now, &before_)) sched_setaffinity(0, sizeof before_, &before_);
}

}  // namespace trivet::core
