#include "core/base/wording.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/text.hpp"

namespace trivet::core {
namespace {

// How many letters must be added, removed, changed or swapped with a neighbour to turn `a` into `b`.
std::size_t edits_between(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<std::size_t> above = row;
  for (std::size_t i = 1; i <= a.size(); ++i) {
    const std::vector<std::size_t> two_above = std::exchange(above, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], two_above[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string placed(const std::string& place, const std::string& what) {
  return place.empty() ? what : place + ": " + what;
}

void refuse(const std::string& place, const std::string& what) { throw BadInput(placed(place, what)); }

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (std::size_t i = 0; i < parts.size(); ++i) text.append(i == 0 ? "" : separator).append(parts[i]);
  return text;
}

std::string listed(std::vector<std::string> parts, std::size_t most) {
  const std::size_t count = parts.size();
  parts.resize(std::min(count, most));
  const std::string shown = files::printable(joined(parts));
  return count > most ? fmt::format("{} and {} more", shown, count - most) : shown;
}

std::string counted(Index count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string spelt(const Scalar& scalar) {
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, scalar);
}

std::string suggestion(std::string_view wrong, const std::vector<std::string>& valid) {
  constexpr std::size_t kComparedLetters = 64;  // keeps the work small whatever was typed
  constexpr std::size_t kShortestPrefix = 3;
  const std::string typed = files::lowercase(wrong.substr(0, kComparedLetters));
  const std::string* nearest = nullptr;
  std::size_t fewest = typed.size() / 3 + 2;  // a name that needs so many edits is another word
  for (const std::string& name : valid) {
    const std::string candidate = files::lowercase(name.substr(0, kComparedLetters));
    const bool shortened = typed.size() >= kShortestPrefix && candidate.starts_with(typed);
    const std::size_t edits = std::min(edits_between(typed, candidate), shortened ? 2 : kComparedLetters);
    if (edits < fewest) {
      fewest = edits;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return fmt::format("Did you mean {}?", files::excerpt(*nearest));
  constexpr std::size_t kMostListed = 30;
  return valid.empty() ? "There are none." : fmt::format("Choose from: {}.", listed(valid, kMostListed));
}

}  // namespace trivet::core
