#include "core/base/wording.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/text.hpp"

namespace trivet::core {
namespace {

// Names are compared without their letter case, the dashes of a flag, or the difference of - and _.
std::string compared_form(std::string_view name) {
  std::string form = files::lowercase(name.substr(std::min(name.find_first_not_of('-'), name.size())));
  std::ranges::replace(form, '-', '_');
  return form;
}

// Whether one letter was added, left out, changed, or swapped with its neighbour. Names that are two such
// slips apart are often opposites, as min_size and max_size are.
bool is_one_slip(std::string_view typed, std::string_view name) {
  constexpr std::size_t kShortestMisspelt = 4;  // "k" is no misspelling of "m", nor "x1" of "x2"
  const auto same = std::ranges::mismatch(typed, name).in1 - typed.begin();
  const std::string_view a = typed.substr(same);
  const std::string_view b = name.substr(same);
  if (a.size() != b.size()) return a.size() > b.size() ? a.substr(1) == b : b.substr(1) == a;
  const bool swapped = a.size() > 1 && a[0] == b[1] && a[1] == b[0] && a.substr(2) == b.substr(2);
  return swapped || (!a.empty() && name.size() >= kShortestMisspelt && a.substr(1) == b.substr(1));
}

bool is_shortened(std::string_view typed, std::string_view name) {
  constexpr std::size_t kShortestPrefix = 3;
  return typed.size() >= kShortestPrefix && name.starts_with(typed);
}

bool is_same(std::string_view typed, std::string_view name) { return typed == name; }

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

std::string spelt(const Scalar& scalar) {
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, scalar);
}

std::string suggestion(std::string_view wrong, const std::vector<std::string>& valid) {
  constexpr std::size_t kMostSuggested = 3;
  const std::string typed = compared_form(wrong);
  for (const auto resembles : {is_same, is_one_slip, is_shortened}) {
    std::vector<std::string> meant;
    for (const std::string& name : valid) {
      if (!typed.empty() && !name.empty() && resembles(typed, compared_form(name)))
        meant.push_back(files::excerpt(name));
    }
    if (meant.size() > kMostSuggested) break;
    if (!meant.empty()) return fmt::format("Did you mean {}?", joined(meant, " or "));
  }
  constexpr std::size_t kMostListed = 40;
  return valid.empty() ? "There are none." : fmt::format("Choose from: {}.", listed(valid, kMostListed));
}

}  // namespace trivet::core
