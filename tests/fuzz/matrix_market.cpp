#include <cmath>

#include "core/data/csr.hpp"
#include "core/formats/matrix_market.hpp"
#include "tests/fuzz/reading.hpp"

namespace trivet::fuzz {
namespace {

void check(const core::Value& matrix) {
  const auto offsets = files::row_offsets(matrix);
  require(offsets.front() == 0 && offsets.back() == matrix.entries, "the rows hold all entries");
  for (Index row = 0; row < matrix.rows; ++row) {
    Index previous = -1;
    for (Index at = offsets[row]; at < offsets[row + 1]; ++at) {
      const Index column = files::column_indices(matrix)[at];
      require(column > previous && column < matrix.columns, "columns ascend, within range");
      require(std::isfinite(matrix.cells<double>()[at]), "values are finite");
      previous = column;
    }
  }
}

}  // namespace
}  // namespace trivet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace trivet;
  fuzz::attempt([&] {
    fuzz::check(
        files::read_matrix_market(files::load("input", {data, size}, fuzz::kInPieces), {}, fuzz::kInPieces)
            .cells);
  });
  return 0;
}
