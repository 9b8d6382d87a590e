// The text behind a delimited table. Numbers are read at once; other cells are split out of it when wanted.
#pragma once

#include <mutex>
#include <vector>

#include "core/data/table.hpp"
#include "core/formats/delimited/sample.hpp"
#include "core/formats/io/contents.hpp"

namespace trivet::files {

class DelimitedText : public CellTexts {
 public:
  Contents contents;
  Source source;
  Dialect dialect;
  std::vector<std::string> padded_names;  // as in `Layout`
  std::vector<const char*> row_starts;
  std::vector<std::string_view> first_words;  // of each column; empty if it has none

  void split_row(Index row, std::vector<RawCell>& cells) const;

  [[nodiscard]] std::optional<Index> line_of(Index row) const override;
  [[nodiscard]] std::string cell(Index row, Index column) const override;
  void visit(Index column, const Control& control,
             const std::function<void(std::string_view)>& use) const override;
  [[nodiscard]] core::TableColumn coded(Index column, const Control& control) const override;
  [[nodiscard]] StrayCell stray(Index column) const override;

 private:
  [[nodiscard]] std::vector<RawCell> split_column(Index column, const Control& control) const;

  // Where each row's next cell begins, or null past its last. Taking columns from left to right thus
  // scans the text once.
  mutable std::mutex mutex_;
  mutable std::vector<const char*> cursors_;
  mutable Index cursor_column_ = 0;
};

}  // namespace trivet::files
