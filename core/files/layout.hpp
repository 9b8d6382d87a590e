// Finds, from the start of a text, how its table is laid out.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/files/contents.hpp"
#include "core/files/numbers.hpp"
#include "core/files/options.hpp"
#include "core/files/records.hpp"

namespace trivet::files {

struct Dialect {
  char separator = ',';
  Notation notation;
};

struct Record {
  const char* begin = nullptr;
  const char* end = nullptr;
  std::vector<RawCell> cells;
  bool after_empty_row = false;
};

// The first records of a text, less its empty rows.
struct Sample {
  Dialect dialect;
  std::vector<Record> records;
  Index width = 0;  // the commonest number of cells
  // The records of that width in the later half, where no title or header is expected.
  std::vector<std::size_t> typical;
};

struct Layout {
  Dialect dialect;
  std::string_view body;           // the lines below the header
  Index width = 0;                 // a row's further cells must be empty
  Index least_width = 0;           // a row may leave out the cells past these
  std::vector<std::string> names;  // one for each column, or none
  bool row_names = false;          // the first column has no name, where others have
  std::vector<std::string> notes;
};

// Samples the text in the dialect that the options state or that fits it best.
Sample sample_table(const Source& source, const ReadOptions& options);

Layout find_layout(const Source& source, const ReadOptions& options);

}  // namespace trivet::files
