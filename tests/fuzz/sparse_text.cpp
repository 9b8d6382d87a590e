// Harwell-Boeing and bare triplets, as a step that takes a matrix reads them. A form feed parts a stiffness
// from a mass, which must then agree.
#include <vector>

#include "core/data/triplets.hpp"
#include "tests/fuzz/reading.hpp"

namespace trivet::fuzz {
namespace {

void try_matrices(std::string_view text) {
  const std::size_t cut = text.find('\f');
  std::vector<files::Table> matrices;
  for (const std::string_view part : {text.substr(0, cut), text.substr(cut + 1)})
    matrices.push_back(
        files::read_table(files::load("input", part, kInPieces), {.is_matrix = true}, kInPieces));
  files::settle_numbering(matrices);
  for (const files::Table& matrix : matrices) use(matrix);
}

}  // namespace
}  // namespace trivet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  trivet::fuzz::attempt([&] { trivet::fuzz::try_matrices({data, size}); });
  return 0;
}
