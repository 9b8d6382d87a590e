// What the readers' fuzzers share. A reader may refuse its input; it may not crash, or break a promise.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "core/base/text.hpp"
#include "core/data/csr.hpp"
#include "core/formats/read.hpp"
#include "core/formats/write.hpp"

namespace trivet::fuzz {

// Small pieces put cuts everywhere, even in a short input.
inline const files::Control kInPieces{.memory_bytes = 4 << 20, .piece_bytes = 16};

inline void require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

// Says whether `work` ended without a refusal.
template <class Work>
bool attempt(Work work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    require(files::printable(error.what()) == error.what(), "a message is safe to print");
    return false;
  }
}

inline void check_sparse(const core::Value& matrix) {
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

// Does all that a pipeline might with a table.
inline void use(const files::Table& table) {
  if (table.cells.kind == TRIVET_SPARSE) check_sparse(table.cells);
  if (table.rows() == 0 || !has_columns(table.cells)) return;
  require(table.cells.columns == table.width(), "a table's cells fill its columns");
  for (Index index = 0; index < std::min<Index>(table.cells.columns, 8); ++index) {
    if (table.columns[index].fault == files::Fault::kStrayText) continue;
    attempt([&] {
      const auto column = table.column(index, kInPieces, true);
      for (Index row = 0; column.is_text() && row < table.rows(); ++row) {
        const auto code = static_cast<Index>(column[row]);
        require(code < 0 || column.dictionary->at(code) == table.cell_text(row, index),
                "codes stand for their cells");
      }
    });
  }
  require(table.locate(table.rows() - 1).starts_with(table.name), "a place names its file");
  attempt([&] { require(table.distances(kInPieces).rows > 0, "distances have rows"); });
  files::OutputFile sink("/dev/null");
  const files::Block block{.table = &table};
  files::write(sink, {&block, 1}, kInPieces);
}

}  // namespace trivet::fuzz
