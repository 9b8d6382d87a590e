// Describes the CPU for the devices that run on it.
#pragma once

#include <fstream>
#include <string>

namespace trivet::devices {

// Such as "AMD EPYC, 2 threads".
inline std::string describe_processor(int threads) {
  std::string name = "CPU";
  std::ifstream facts("/proc/cpuinfo");
  for (std::string line; std::getline(facts, line) && !line.empty();) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) name = line.substr(colon + 2);
  }
  return name + ", " + std::to_string(threads) + (threads == 1 ? " thread" : " threads");
}

}  // namespace trivet::devices
