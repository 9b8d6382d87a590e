#include "core/formats/delimited/records.hpp"

#include <gtest/gtest.h>

#include <random>
#include <string>

namespace trivet::files {
namespace {

bool ends_within_by_each_character(std::string_view text, bool within) {
  bool at_start = !within;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' && within && text[i + 1] == '"') {
      ++i;
    } else if (c == '"') {
      within = !within && at_start;
    }
    if (c != ' ') at_start = !within && (c == ',' || c == '\n');
  }
  return within;
}

TEST(Records, QuotesAreFollowedFromAnyLine) {
  constexpr std::string_view kAlphabet = "\"\"\",, a\n";
  std::mt19937 random(1);
  for (int trial = 0; trial < 20'000; ++trial) {
    std::string text;
    for (auto left = random() % 10; left > 0; --left) text += kAlphabet[random() % kAlphabet.size()];
    text += '\n';
    for (const bool within : {false, true}) {
      ASSERT_EQ(ends_within_quotes(text, ',', within), ends_within_by_each_character(text, within))
          << text << within;
    }
  }
}

}  // namespace
}  // namespace trivet::files
