// SciPy's archives. A changed array seldom passes its checksum, so an input that is no zip archive is taken
// for the members of one, as lines of a name, a type, a shape and the bytes of the cells.
#include <fmt/core.h>

#include "core/formats/io/zip.hpp"
#include "core/formats/npz.hpp"
#include "tests/fuzz/reading.hpp"

namespace trivet::fuzz {
namespace {

// "data i1 F2,2 abcd": an F before the shape puts the cells in the order of columns.
void add_member(files::ZipWriter& zip, std::string_view line) {
  const auto take_word = [&] {
    const std::string_view word = line.substr(0, line.find(' '));
    line.remove_prefix(std::min(word.size() + 1, line.size()));
    return word;
  };
  const std::string name = fmt::format("{}.npy", take_word());
  const std::string_view type = take_word();
  const std::string_view shape = take_word();
  const bool by_columns = shape.starts_with('F');
  const std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({})}}", type,
                                             by_columns ? "True" : "False", shape.substr(by_columns ? 1 : 0));
  const std::string version_and_length{'\1', '\0', static_cast<char>(dictionary.size()), '\0'};
  zip.add(name, fmt::format("{}{}{}", files::kNpyMagic, version_and_length, dictionary), line);
}

files::Contents archive_of(std::string_view bytes) {
  if (bytes.starts_with(files::kZipMagic)) return files::load("input", bytes, kInPieces);
  std::string archive;
  files::ZipWriter zip([&](std::string_view part) { archive += part; });
  while (!bytes.empty()) add_member(zip, files::take_line(bytes));
  zip.finish();
  return files::load("input", archive, kInPieces);
}

}  // namespace
}  // namespace trivet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace trivet;
  fuzz::attempt([&] { fuzz::use(files::read_npz(fuzz::archive_of({data, size}), {}, fuzz::kInPieces)); });
  return 0;
}
