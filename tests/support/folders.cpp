#include "tests/support/folders.hpp"

#include <cstdlib>
#include <string>

namespace trivet::tests {

namespace fs = std::filesystem;

fs::path build_folder() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

fs::path source_folder() {
  const char* moved = std::getenv("TRIVET_SOURCE");
  return moved != nullptr ? moved : TRIVET_SOURCE_FOLDER;
}

fs::path shared_data(const fs::path& name) { return source_folder().parent_path() / "shared/data" / name; }

ScratchFolder::ScratchFolder() {
  std::string pattern = fs::temp_directory_path() / "trivet-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make " + pattern);
  path_ = pattern;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace trivet::tests
