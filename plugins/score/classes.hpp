// The distinct labels of the truth or of the prediction, texts or numbers, as classes that count from 0 in
// sorted order.
#pragma once

#include <string>
#include <vector>

#include "plugins/score/scored_rows.hpp"

namespace trivet::score {

class Classes {
 public:
  // Those of the truth or of the prediction. Writes the class of each scored row to `of_row`.
  Classes(const ScoredRows& rows, bool of_truth, std::span<Index> of_row);

  [[nodiscard]] Index size() const { return std::ssize(labels_); }
  [[nodiscard]] std::string name(Index c) const;
  // Whether it is the number -1, which a clustering gives to rows without a cluster.
  [[nodiscard]] bool is_minus_one(Index c) const { return !column_.is_text() && value(labels_[c]) == -1; }
  // Beside a column of numbers, the text "1.0" is the class 1.
  [[nodiscard]] bool is_same(Index c, const Classes& others, Index other) const;

 private:
  // The wide type holds every int64. As doubles, ids past 2^53 would merge.
  using Number = long double;
  [[nodiscard]] Number value(Index label) const;

  Column column_;
  std::vector<Index> labels_;  // whole numbers, codes of texts, or the bits of doubles
};

// Whether any text of a column is a number.
bool spells_a_number(const Column& text);

}  // namespace trivet::score
