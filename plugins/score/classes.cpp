#include "plugins/score/classes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <optional>
#include <unordered_map>

namespace trivet::score {
namespace {

template <class T>
std::optional<long double> parse(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

std::optional<long double> number_in(std::string_view text) {
  const std::optional<long double> whole = parse<Index>(text);
  return whole ? whole : parse<double>(text);
}

}  // namespace

Classes::Classes(const ScoredRows& rows, bool of_truth, std::span<Index> of_row)
    : column_(of_truth ? rows.truth : rows.predicted) {
  const Index* wholes = column_.dtype() == TRIVET_INT64 ? column_.cells<Index>().data() : nullptr;
  std::unordered_map<Index, Index> appearances;  // of the labels, counted in the order of the rows
  auto next = of_row.begin();
  rows.for_each({0, column_.rows()}, [&](Index row, double actual, double guessed) {
    const Index label =
        wholes != nullptr ? wholes[row] : std::bit_cast<Index>((of_truth ? actual : guessed) + 0.0);
    *next++ = appearances.try_emplace(label, std::ssize(appearances)).first->second;
  });
  std::vector<std::pair<Index, Index>> sorted(appearances.begin(), appearances.end());
  std::ranges::sort(sorted, {}, [&](const auto& each) { return value(each.first); });
  std::vector<Index> class_of(sorted.size());
  labels_.reserve(sorted.size());
  for (const auto& [label, appearance] : sorted) {
    class_of[appearance] = size();
    labels_.push_back(label);
  }
  for (Index& appearance : of_row) appearance = class_of[appearance];
}

Classes::Number Classes::value(Index label) const {
  return column_.dtype() == TRIVET_INT64 ? static_cast<Number>(label) : std::bit_cast<double>(label);
}

std::string Classes::name(Index c) const {
  if (column_.is_text()) return column_.dictionary()[labels_[c]];
  const Number number = value(labels_[c]);
  const bool whole = number == std::floor(number) && number >= -0x1p63L && number < 0x1p63L;
  return whole ? std::to_string(static_cast<Index>(number)) : fmt::format("{}", static_cast<double>(number));
}

bool Classes::is_same(Index c, const Classes& others, Index other) const {
  if (!column_.is_text() && !others.column_.is_text())
    return value(labels_[c]) == others.value(others.labels_[other]);
  if (!column_.is_text()) return others.is_same(other, *this, c);
  const std::string text = name(c);
  return text == others.name(other) ||
         (!others.column_.is_text() && number_in(text) == others.value(others.labels_[other]));
}

bool spells_a_number(const Column& text) {
  return std::ranges::any_of(text.dictionary(), [](const char* name) { return number_in(name).has_value(); });
}

}  // namespace trivet::score
