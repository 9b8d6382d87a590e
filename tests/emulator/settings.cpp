#include "tests/emulator/settings.hpp"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <sstream>

namespace trivet::emulator {
namespace {

Settings from_environment() {
  Settings read;
  const std::map<std::string, std::int64_t*> numbers{{"capability", &read.capability},
                                                     {"built_for", &read.built_for},
                                                     {"multiprocessors", &read.multiprocessors},
                                                     {"float64_ratio", &read.float64_ratio},
                                                     {"bandwidth", &read.bandwidth},
                                                     {"memory", &read.memory},
                                                     {"allocations", &read.allocations},
                                                     {"launches", &read.launches},
                                                     {"launch_error", &read.launch_error},
                                                     {"sealed", &read.sealed},
                                                     {"seed", &read.seed}};
  const char* variable = std::getenv("TRIVET_EMULATED_GPU");
  std::istringstream text(variable != nullptr ? variable : "");
  for (std::string key, value; std::getline(text, key, '=') && std::getline(text, value, ',');) {
    if (key == "name") {
      read.name = value;
    } else if (numbers.contains(key)) {
      *numbers.at(key) = static_cast<std::int64_t>(std::stod(value));
    } else {
      die("TRIVET_EMULATED_GPU has no setting " + key);
    }
  }
  return read;
}

}  // namespace

Settings& settings() {
  static Settings current = from_environment();
  return current;
}

Counters& counters() {
  static Counters current;
  return current;
}

void die(const std::string& fault) {
  std::fprintf(stderr, "emulated GPU: %s\n", fault.c_str());
  std::abort();
}

}  // namespace trivet::emulator
