#include "tests/fuzz/reading.hpp"

// The input is what follows the magic, so that every one reaches the .npy reader.
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace trivet;
  const std::string bytes = std::string(files::kNpyMagic).append(data, size);
  fuzz::attempt([&] {
    fuzz::use(files::read_table(files::load("input", bytes, fuzz::kInPieces), {}, fuzz::kInPieces));
  });
  return 0;
}
