// Where tests find the build, the sources and the public data.
#pragma once

#include <filesystem>

namespace trivet::tests {

// The folder that holds bin/ and lib/, found from this program's own path.
std::filesystem::path build_folder();
// The CUDA plugins that run on the emulator, for --plugin-dir.
inline std::filesystem::path emulator_folder() { return build_folder() / "emulator"; }
// The checkout, or what the variable TRIVET_SOURCE names.
std::filesystem::path source_folder();
// A file or folder of the public data with known answers, which lies in ../shared/data beside the checkout.
std::filesystem::path shared_data(const std::filesystem::path& name = {});

// A new empty folder, removed with its contents at the end.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

}  // namespace trivet::tests

#define TRIVET_SKIP_WITHOUT_SHARED_DATA() \
  if (!std::filesystem::exists(trivet::tests::shared_data())) GTEST_SKIP() << "../shared/data is absent"
