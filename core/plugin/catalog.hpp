// Finds plugins by their file names, and loads each only when it is asked for.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "core/plugin/plugin_file.hpp"

namespace trivet::core {

inline constexpr const char* kSerial = "serial";
// The one backend that the host knows to be an accelerator without loading it.
inline constexpr const char* kCuda = "cuda";
inline constexpr std::string_view kExtension = "extension.";

// Whether a file NAME.BACKEND.so may have this NAME: an algorithm, "device", "transport" or "extension.NAME".
bool is_plugin_name(std::string_view name);

// What it returns lives as long as it does. Threads may share it.
class Catalog {
 public:
  // Of two files with one name, that in the earlier folder counts.
  explicit Catalog(std::vector<std::filesystem::path> folders);

  [[nodiscard]] const std::vector<std::filesystem::path>& folders() const { return folders_; }
  [[nodiscard]] std::vector<std::string> algorithms() const;
  // Those with a device file, cheapest to load first.
  [[nodiscard]] std::vector<std::string> backends() const;
  // The file NAME.BACKEND.so, or an empty path.
  [[nodiscard]] std::filesystem::path file(const std::string& name, const std::string& backend) const;

  // These four throw BadInput, with the file and the cause, if it is missing or broken.
  const BackendPlugin& backend(const std::string& name);
  // From the first of the algorithm's files that loads.
  const Declaration& declaration(const std::string& algorithm);
  // The pair, or the serial one where the backend works in host memory and has none. Null if neither.
  const AlgorithmPlugin* pair(const std::string& algorithm, const std::string& backend);
  // The backend's own, or else the serial one. Null if neither is installed.
  const void* extension(const std::string& name, const std::string& backend);

 private:
  [[nodiscard]] std::vector<std::string> backends_of(const std::string& name) const;
  const AlgorithmPlugin& load(const std::string& algorithm, const std::string& backend);

  std::vector<std::filesystem::path> folders_;
  std::map<std::string, std::map<std::string, std::filesystem::path>> files_;  // by name, then backend
  std::mutex mutex_;
  std::map<std::string, BackendPlugin> backends_;
  std::map<std::filesystem::path, AlgorithmPlugin> pairs_;
  std::map<std::filesystem::path, const void*> extensions_;
};

}  // namespace trivet::core
