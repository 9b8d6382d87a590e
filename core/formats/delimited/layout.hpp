// Finds where in a text its table lies, and what the columns are called.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/formats/delimited/sample.hpp"

namespace trivet::files {

struct Layout {
  Dialect dialect;
  std::string_view body;                  // the lines below the header
  Index width = 0;                        // a row's further cells must be empty
  Index least_width = 0;                  // a row may leave out the cells past these
  std::vector<std::string> names;         // one for each column, or none
  std::vector<std::string> padded_names;  // the same, with the padding within their quotes
  EmptyRows empty_rows = EmptyRows::kInDoubt;
  const char* gaps_end = nullptr;  // empty rows that begin before this are rows of gaps
  bool row_names = false;          // the first column has no name, where others have
  std::vector<std::string> notes;
};

Layout find_layout(const Source& source, const ReadOptions& options);

}  // namespace trivet::files
