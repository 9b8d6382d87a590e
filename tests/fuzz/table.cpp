// Any bytes, through the registry of readers. The seeds hold a file of each format that is text.
#include <array>
#include <bit>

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
  if ((bits & 16) != 0) options.decimal.push_back(',');
  if ((bits & 32) != 0) options.skip = 1;
  if ((bits & 64) != 0) options.categorical = {"0"};
  options.empty_rows = static_cast<files::EmptyRows>((bits >> 4) & 3);
  if ((bits & 12) == 8) options.gaps = std::vector<std::string>{"-", "9"};
  return options;
}

void try_table(std::string_view text) {
  const auto options = options_from(text.empty() ? 0 : text.back());
  const files::Control whole{.memory_bytes = kInPieces.memory_bytes};
  files::Table table;
  if (!attempt([&] { table = files::read_table(files::load("input", text, whole), options, whole); })) return;
  const auto cut = files::read_table(files::load("input", text, whole), options, kInPieces);
  require(cut.rows() == table.rows() && cut.width() == table.width(), "a shape does not depend on the cuts");
  for (Index row = 0; row < cut.rows() && cut.width() > 0; ++row) {
    for (Index column = 0; column < cut.width(); ++column) {
      require(std::bit_cast<Index>(cut.cells(row, column)) == std::bit_cast<Index>(table.cells(row, column)),
              "cells do not depend on where the text is cut");
    }
  }
  use(cut);
}

}  // namespace
}  // namespace trivet::fuzz

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  trivet::fuzz::try_table({data, size});
  return 0;
}
