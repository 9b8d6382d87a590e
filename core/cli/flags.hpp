// Splits a command line into flags and words.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "trivet/error.hpp"

namespace trivet::cli {

enum class Takes {
  kNothing,
  kOne,
  kSeveral,  // one value each time that it is given
  kTruth,    // --flag, --flag false or --no-flag
};

struct Flag {
  std::string name;  // as a key, such as max_size
  Takes takes = Takes::kOne;
  std::string value;  // how help shows it
  std::string help;
};

struct CommandLine {
  std::map<std::string, std::vector<std::string>> values;  // of the flags that were given
  std::vector<std::string> rest;                           // all else, in order

  [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
  [[nodiscard]] std::vector<std::string> all(const std::string& name) const {
    return has(name) ? values.at(name) : std::vector<std::string>();
  }
};

// "--max-size" for max_size.
std::string spell_flag(std::string name);

// Throws BadInput if a flag lacks its value.
CommandLine parse_flags(const std::vector<Flag>& flags, const std::vector<std::string>& arguments);

// The same, but it also refuses unknown flags, with the nearest name, and words beyond the first `words`.
CommandLine parse_command(const std::string& command, const std::vector<Flag>& flags,
                          const std::vector<std::string>& arguments, std::size_t words);

// Such as 4GB, 512 MiB or 1000000.
Index parse_bytes(const std::string& text, const std::string& flag);

}  // namespace trivet::cli
