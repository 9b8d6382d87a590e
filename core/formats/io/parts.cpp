#include "core/formats/io/parts.hpp"

#include <fmt/compile.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/base/parallel.hpp"

namespace trivet::files {
namespace {

template <class Number>
void append_spelling(std::string& text, Number number) {
  std::array<char, 32> digits;  // NOLINT(*-member-init): float64 takes at most 24
  text.append(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), number) - digits.data());
}

}  // namespace

void append_number(std::string& text, double number) { append_spelling(text, number); }
void append_number(std::string& text, Index number) { append_spelling(text, number); }

void write_rows(OutputFile& file, Index rows, Index row_bytes, const Control& control,
                const std::function<void(Index, Index, std::string&)>& spell) {
  constexpr Index kPiecesToAWorker = 8;  // in one wave; enough that the workers end it together
  const Index step =
      std::max<Index>(1, static_cast<Index>(control.piece_bytes) / std::max<Index>(1, row_bytes));
  const Index pieces = (rows + step - 1) / step;
  const Index wave = kPiecesToAWorker * workers_for(control, pieces);
  std::vector<std::string> spelt;
  std::vector<std::string> spelling;
  const auto write_spelt = [&] {
    for (const std::string& bytes : spelt) file.write(bytes);
  };
  for (Index first = 0; first < pieces; first += wave) {
    spelling.resize(std::min(wave, pieces - first));
    const Index writers = spelt.empty() ? 0 : 1;
    for_each_piece(control, writers + std::ssize(spelling), [&](Index task, int) {
      if (task < writers) return write_spelt();
      const Index piece = task - writers;
      std::string bytes = std::move(spelling[piece]);  // out of the cache line that its neighbours lie in
      bytes.clear();
      spell((first + piece) * step, std::min(rows, (first + piece + 1) * step), bytes);
      spelling[piece] = std::move(bytes);
    });
    std::swap(spelt, spelling);
  }
  write_spelt();
}

}  // namespace trivet::files
