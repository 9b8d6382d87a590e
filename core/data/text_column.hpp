// Makes columns of text, which are codes into their sorted, distinct texts, with -1 for a gap.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/data/value.hpp"

namespace trivet::files {

// `codes` are `rows` int64 positions in `texts`, or -1, and are rewritten. The texts may come in any order,
// repeat, or go unused.
core::TableColumn text_column(core::Storage codes, Index rows, std::vector<std::string> texts);

// Builds such a column from its cells.
class TextCoder {
 public:
  explicit TextCoder(Index rows) : codes_(core::allocate(rows * Index{sizeof(Index)})) {}

  // Takes the next row's cell. An empty one is a gap.
  void add(std::string_view text);
  core::TableColumn finish() &&;

 private:
  struct Hash : std::hash<std::string_view> {
    using is_transparent = void;
  };

  core::Storage codes_;
  Index rows_ = 0;
  std::unordered_map<std::string, Index, Hash, std::equal_to<>> code_of_;
  // Classes are few, and comparing a text with a likely one is quicker than hashing it.
  std::array<const std::pair<const std::string, Index>*, 256> recent_{};
};

}  // namespace trivet::files
