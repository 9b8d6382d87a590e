#include "core/cli/flags.hpp"

#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"

namespace trivet::cli {
namespace {

// Both --max-size and --max_size.
std::string spellings(const std::string& name) {
  const std::string flag = spell_flag(name);
  if (name == "help") return "-h," + flag;
  return flag == "--" + name ? flag : flag + ",--" + name;
}

void declare(CLI::App& app, const Flag& flag) {
  if (flag.takes == Takes::kNothing) {
    app.add_flag(spellings(flag.name));
    return;
  }
  CLI::Option* option =
      app.add_option(spellings(flag.name))->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (flag.takes == Takes::kTruth) {
    option->expected(0, 1)->default_str("true");
    app.add_flag(spell_flag("no-" + flag.name));
  }
}

void collect(const CLI::App& app, const Flag& flag, CommandLine& line) {
  std::vector<std::string> values = app.get_option(spell_flag(flag.name))->results();
  if (flag.takes == Takes::kTruth && app.count(spell_flag("no-" + flag.name)) > 0)
    values.emplace_back("false");
  if (values.empty()) return;
  if (flag.takes != Takes::kNothing && values.back().starts_with("--"))
    core::refuse(spell_flag(flag.name), fmt::format("it needs a value, and {} is a flag.", values.back()));
  // As in most commands, a later flag overrides an earlier one.
  line.values[flag.name] = flag.takes == Takes::kSeveral ? values : std::vector{values.back()};
}

}  // namespace

std::string spell_flag(std::string name) {
  std::replace(name.begin(), name.end(), '_', '-');
  return "--" + name;
}

CommandLine parse_flags(const std::vector<Flag>& flags, const std::vector<std::string>& arguments) {
  try {
    CLI::App app;
    app.set_help_flag();
    app.allow_extras();
    for (const Flag& flag : flags) declare(app, flag);
    app.parse(std::vector(arguments.rbegin(), arguments.rend()));
    CommandLine line{.rest = app.remaining()};
    for (const Flag& flag : flags) collect(app, flag, line);
    return line;
  } catch (const CLI::Error& error) {
    throw BadInput(error.what());
  }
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
