#include "core/formats/matrix_market.hpp"
#include "tests/fuzz/reading.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace trivet;
  fuzz::attempt([&] {
    fuzz::check_sparse(
        files::read_matrix_market(files::load("input", {data, size}, fuzz::kInPieces), {}, fuzz::kInPieces)
            .cells);
  });
  return 0;
}
