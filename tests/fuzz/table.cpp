#include <array>
#include <cstring>

#include "tests/fuzz/reading.hpp"

namespace trivet::fuzz {
namespace {

// A last byte below 128, as in any sample file, leaves everything to be found from the text.
files::ReadOptions options_from(unsigned char bits) {
  constexpr std::array kSeparators{"", ",", "tab", "blank"};
  files::ReadOptions options;
  if (bits < 128) return options;
  options.separator = kSeparators[bits & 3];
  if ((bits & 4) != 0) options.header = (bits & 8) != 0;
  if ((bits & 16) != 0) options.decimal = ",";
  if ((bits & 32) != 0) options.skip = 1;
  if ((bits & 64) != 0) options.categorical = {"0"};
  return options;
}

void try_table(std::string_view text) {
  const auto options = options_from(text.empty() ? 0 : text.back());
  const files::Control whole{.memory_bytes = kInPieces.memory_bytes};
  files::Table table;
  if (!attempt([&] { table = files::read_table(files::load("input", text, whole), options, whole); })) return;
  const auto cut = files::read_table(files::load("input", text, whole), options, kInPieces);
  require(cut.rows() == table.rows() && cut.cells.columns == table.cells.columns &&
              std::memcmp(cut.cells.data.get(), table.cells.data.get(),
                          table.cells.cell_count() * core::dtype_bytes(table.cells.dtype)) == 0,
          "cells do not depend on where the text is cut");
  use(cut);
}

}  // namespace
}  // namespace trivet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  trivet::fuzz::try_table({data, size});
  return 0;
}
