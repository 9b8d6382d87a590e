#include "core/cli/flags.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"

namespace trivet::cli {
namespace {

// Both --max-size and --max_size name a flag.
const Flag* flag_named(const std::vector<Flag>& flags, std::string word) {
  if (word == "-h") word = "--help";
  if (!word.starts_with("--")) return nullptr;
  const auto found = std::ranges::find(flags, spell_flag(word.substr(2)),
                                       [](const Flag& flag) { return spell_flag(flag.name); });
  return found != flags.end() ? &*found : nullptr;
}

const Flag* flag_denied(const std::vector<Flag>& flags, const std::string& word) {
  constexpr std::string_view kNo = "--no-";
  const Flag* flag = word.starts_with(kNo) ? flag_named(flags, "--" + word.substr(kNo.size())) : nullptr;
  return flag != nullptr && flag->takes == Takes::kTruth ? flag : nullptr;
}

// As in most commands, a later flag overrides an earlier one.
void give(CommandLine& line, const Flag& flag, std::string value) {
  std::vector<std::string>& values = line.values[flag.name];
  if (flag.takes != Takes::kSeveral) values.clear();
  values.push_back(std::move(value));
}

}  // namespace

std::string spell_flag(std::string name) {
  std::replace(name.begin(), name.end(), '_', '-');
  return "--" + name;
}

CommandLine parse_flags(const std::vector<Flag>& flags, const std::vector<std::string>& arguments) {
  CommandLine line;
  auto word = arguments.begin();
  for (; word != arguments.end() && *word != "--"; ++word) {
    const std::size_t equals = word->find('=');
    const Flag* flag = flag_named(flags, word->substr(0, equals));
    const bool value_follows = word + 1 != arguments.end() && !word[1].starts_with("--");
    if (flag == nullptr) {
      const Flag* denied = flag_denied(flags, *word);
      denied != nullptr ? give(line, *denied, "false") : line.rest.push_back(*word);
    } else if (equals != std::string::npos) {
      if (flag->takes == Takes::kNothing) core::refuse(spell_flag(flag->name), "it takes no value.");
      give(line, *flag, word->substr(equals + 1));
    } else if (flag->takes == Takes::kNothing || (flag->takes == Takes::kTruth && !value_follows)) {
      give(line, *flag, "true");
    } else if (value_follows) {
      give(line, *flag, *++word);
    } else {
      core::refuse(spell_flag(flag->name), word + 1 == arguments.end()
                                               ? "it needs a value."
                                               : fmt::format("it needs a value, and {} is a flag.", word[1]));
    }
  }
  line.rest.insert(line.rest.end(), word, arguments.end());
  return line;
}

CommandLine parse_command(const std::string& command, const std::vector<Flag>& flags,
                          const std::vector<std::string>& arguments, std::size_t words) {
  CommandLine line = parse_flags(flags, arguments);
  std::erase(line.rest, "--");
  for (const std::string& word : line.rest) {
    if (word.size() < 2 || word[0] != '-') continue;
    std::vector<std::string> valid;
    for (const Flag& flag : flags) valid.push_back(spell_flag(flag.name));
    const std::string typed = word.substr(0, word.find('='));
    throw BadInput(fmt::format("{} has no flag {}. {}", command, typed, core::suggestion(typed, valid)));
  }
  if (line.rest.size() > words) {
    throw BadInput(fmt::format("{} belongs to no flag. See trivet {} --help.",
                               files::excerpt(line.rest[words]), command));
  }
  return line;
}

Index parse_bytes(const std::string& text, const std::string& flag) {
  std::map<std::string, double> units{{"b", 1}};
  double decimal = 1;
  double binary = 1;
  for (const std::string prefix : {"k", "m", "g", "t"}) {
    units[prefix] = units[prefix + "b"] = decimal *= 1000;
    units[prefix + "ib"] = binary *= 1024;
  }
  char* end = nullptr;
  const double number = std::strtod(text.c_str(), &end);
  const std::string unit = *end == '\0' ? "b" : files::lowercase(files::trimmed(end));
  constexpr double kMostBytes = 0x1p62;
  if (!units.contains(unit) || !(number > 0))
    core::refuse(flag, fmt::format("{} is not a size, such as 500MB or 4GB.", files::excerpt(text)));
  return static_cast<Index>(std::min(number * units.at(unit), kMostBytes));
}

}  // namespace trivet::cli
