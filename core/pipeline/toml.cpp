// Turns TOML into a Pipeline. It checks the file's shape; `make_plan` checks its meaning.
#include <fmt/core.h>
#include <toml++/toml.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "core/base/descriptor.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/plugin/declaration_rules.hpp"

namespace trivet::core {
namespace {

// The position just past the string that opens at `at`.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const std::string triple(3, quote);
  const std::string fence = text.substr(at).starts_with(triple) ? triple : std::string(1, quote);
  for (at += fence.size(); at < text.size(); at += quote == '"' && text[at] == '\\' ? 2 : 1) {
    // The text of a long string may itself end in quotes.
    if (text.substr(at).starts_with(fence))
      return fence == triple ? text.find_first_not_of(quote, at) : at + 1;
  }
  return text.size();
}

// toml++ recurses once for each part of a dotted key, with no limit of its own.
void check_nesting(std::string_view text, const std::string& file) {
  int brackets = 0;
  int dots = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '[' || c == '{') ++brackets;
    if ((c == ']' || c == '}') && brackets > 0) --brackets;
    if (c == '.') ++dots;
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (brackets + dots > kDeepestNesting) {
      refuse(fmt::format("{}:{}:{}", file, files::line_at(text, &text[at]), at - text.rfind('\n', at)),
             fmt::format("keys and lists may nest {} deep at most.", kDeepestNesting));
    }
    at = c == '#' ? text.find('\n', at) : c == '"' || c == '\'' ? end_of_string(text, at) : at + 1;
  }
}

struct Entry {
  const toml::key* key;
  const toml::node* node;
};

// toml++ sorts keys; messages and outputs follow the file.
std::vector<Entry> in_file_order(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) entries.push_back({&key, &node});
  std::ranges::sort(entries, [](Entry a, Entry b) { return a.key->source().begin < b.key->source().begin; });
  return entries;
}

class Reader {
 public:
  explicit Reader(const std::filesystem::path& file) : name_(files::printable(file.string())) {
    pipeline_.file = file;
    pipeline_.run.place = name_;
  }

  Pipeline read(std::string_view text) && {
    if (text.size() > kMostPipelineBytes)
      refuse(name_,
             fmt::format("a pipeline may hold {} bytes at most. Is this a data file?", kMostPipelineBytes));
    check_nesting(text, name_);
    const toml::table root = parse(text);
    // A later format may have keys that this one lacks, so its number is the better message.
    if (const toml::node* format = root.get("format"); format != nullptr && format->value_exact<Index>() != 1)
      refuse(place(*format), "this Trivet reads only format = 1.");
    for (const Entry entry : in_file_order(root)) read_top(entry);
    return std::move(pipeline_);
  }

 private:
  template <class Part>
  [[nodiscard]] std::string place(const Part& part) const {
    return fmt::format("{}:{}:{}", name_, part.source().begin.line, part.source().begin.column);
  }

  [[nodiscard]] toml::table parse(std::string_view text) const {
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      refuse(place(error), fmt::format("this is not TOML. {}.", files::printable(error.description())));
    }
  }

  void read_top(Entry entry) {
    const std::string key(entry.key->str());
    if (key == "inputs") {
      for (const Entry input : entries(*entry.node, "an input is written [inputs.NAME].")) read_input(input);
    } else if (key == "steps") {
      const toml::array* steps = entry.node->as_array();
      if (steps == nullptr) refuse(place(*entry.key), "each step begins with [[steps]], in double brackets.");
      check_count(*steps);
      for (const toml::node& step : *steps) read_step(step);
    } else if (key == "outputs") {
      for (const Entry output : entries(*entry.node, "files to write are listed under [outputs].")) {
        if (output.node->is_table())
          refuse(place(*output.key),
                 "put the file's name in quotes, as in \"labels.csv\" = \"STEP.OUTPUT\".");
        pipeline_.outputs.push_back(setting(output));
      }
    } else if (key == "backend" || key == "threads") {
      pipeline_.run.settings.push_back(setting(entry));
    } else if (key != "format") {
      refuse(place(*entry.key),
             fmt::format("a pipeline has no key {}. {}", files::excerpt(key),
                         suggestion(key, {"format", "backend", "threads", "inputs", "steps", "outputs"})));
    }
  }

  void read_input(Entry entry) {
    pipeline_.inputs.push_back(
        section(*entry.node, "an input is written [inputs.NAME], with path below it."));
    pipeline_.inputs.back().name = entry.key->str();
  }

  void read_step(const toml::node& node) {
    Section step = section(node, "each step begins with [[steps]].");
    for (const char* key : {"algorithm", "name"}) {
      if (const auto text = (*node.as_table())[key].value_exact<std::string>()) step.name = *text;
    }
    pipeline_.steps.push_back(std::move(step));
  }

  template <class Container>
  void check_count(const Container& container) const {
    if (container.size() > kMostSections)
      refuse(place(container), fmt::format("there may be {} entries here at most.", kMostSections));
  }

  [[nodiscard]] std::vector<Entry> entries(const toml::node& node, const char* advice) const {
    if (!node.is_table()) refuse(place(node), advice);
    check_count(*node.as_table());
    return in_file_order(*node.as_table());
  }

  [[nodiscard]] Section section(const toml::node& node, const char* advice) const {
    Section result{.place = place(node)};
    for (const Entry entry : entries(node, advice)) result.settings.push_back(setting(entry));
    return result;
  }

  [[nodiscard]] Setting setting(Entry entry) const {
    Setting result{.name = std::string(entry.key->str()),
                   .list = entry.node->is_array(),
                   .name_place = place(*entry.key),
                   .place = place(*entry.node)};
    if (result.list) {
      for (const toml::node& item : *entry.node->as_array())
        result.values.push_back(scalar(item, result.name));
    } else {
      result.values.push_back(scalar(*entry.node, result.name));
    }
    return result;
  }

  [[nodiscard]] Scalar scalar(const toml::node& node, const std::string& key) const {
    if (const auto whole = node.value_exact<Index>()) return *whole;
    if (const auto real = node.value_exact<double>()) return *real;
    if (const auto truth = node.value_exact<bool>()) return *truth;
    if (const auto text = node.value_exact<std::string>()) return *text;
    refuse(place(node), fmt::format("{} must be a number, a text in quotes, true, false or a list of these.",
                                    files::excerpt(key)));
  }

  std::string name_;
  Pipeline pipeline_;
};

}  // namespace

Pipeline parse_pipeline(std::string_view text, const std::filesystem::path& file) {
  return Reader(file).read(text);
}

Pipeline read_pipeline(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  const Storage text = allocate(kMostPipelineBytes + 1);
  stream.read(static_cast<char*>(text.get()), kMostPipelineBytes + 1);
  if (!stream.is_open() || stream.bad()) refuse(file, "cannot be read: " + files::system_cause() + ".");
  return parse_pipeline({static_cast<char*>(text.get()), static_cast<std::size_t>(stream.gcount())}, file);
}

std::string toml_literal(const Scalar& scalar) {
  const auto* text = std::get_if<std::string>(&scalar);
  if (text == nullptr) return spelt(scalar);
  std::ostringstream quoted;
  quoted << toml::toml_formatter(toml::value<std::string>(*text), toml::format_flags::allow_unicode_strings);
  return quoted.str();
}

}  // namespace trivet::core
