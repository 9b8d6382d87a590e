#include "core/cli/one_step.hpp"

#include "core/pipeline/parameters.hpp"

namespace trivet::cli {
namespace {

namespace fs = std::filesystem;

struct FileColumn {
  std::string file;
  std::string column;
};

// The name of a file or of a column may itself hold a colon, so the longest part that is a file is the file.
FileColumn split_at_colon(const std::string& text) {
  std::error_code absent;
  for (std::size_t end = text.size(); end != 0 && end != std::string::npos; end = text.rfind(':', end - 1)) {
    const std::string file = text.substr(0, end);
    if (file == "-" || fs::exists(file, absent)) return {file, end < text.size() ? text.substr(end + 1) : ""};
  }
  return {text.substr(0, text.rfind(':'))};
}

bool is_same_file(const std::string& a, const std::string& b) {
  std::error_code absent;
  return a == b || fs::equivalent(a, b, absent);
}

Flag flag_of(const Parameter& parameter) {
  if (parameter.type == TRIVET_BOOLEAN) return {parameter.name, Takes::kTruth, "true|false", parameter.help};
  if ((parameter.flags & TRIVET_LIST) != 0) return {parameter.name, Takes::kSeveral, "A,B", parameter.help};
  return {parameter.name, Takes::kOne, parameter.type == TRIVET_TEXT ? "TEXT" : "N", parameter.help};
}

// A plugin may be older than a reading option, and then keeps its own flag of that name.
std::vector<Parameter> reading_options(const Declaration& declaration) {
  std::vector<Parameter> options = core::reading_options();
  for (const Flag& own : declared_flags(declaration))
    std::erase_if(options, [&](const Parameter& option) { return option.name == own.name; });
  return options;
}

void copy_flags(const std::vector<Parameter>& declared, const CommandLine& line, core::Section& section) {
  for (const Parameter& parameter : declared) {
    if (line.has(parameter.name))
      section.set(core::flag_setting(parameter.name, line.all(parameter.name), spell_flag(parameter.name)));
  }
}

// The name of the input that holds the file. A new one is called after its flag.
std::string input_for(core::Pipeline& pipeline, const std::string& file, const Input& input,
                      const Declaration& declaration, const CommandLine& line) {
  for (const core::Section& earlier : pipeline.inputs) {
    if (is_same_file(std::get<std::string>(earlier.settings.front().values.front()), file))
      return earlier.name;
  }
  const std::string flag = spell_flag(input.name);
  core::Section section{input.name == pipeline.steps.front().name ? input.name + "_file" : input.name,
                        flag,
                        {core::flag_setting("path", {file}, flag)}};
  copy_flags(reading_options(declaration), line, section);
  pipeline.inputs.push_back(section);
  return section.name;
}

}  // namespace

std::vector<Flag> declared_flags(const Declaration& declaration) {
  std::vector<Flag> flags;
  for (const Input& input : declaration.inputs) flags.push_back({input.name});
  for (const Parameter& parameter : declaration.parameters) flags.push_back(flag_of(parameter));
  return flags;
}

std::vector<Flag> reading_flags(const Declaration& declaration) {
  std::vector<Flag> flags;
  for (const Parameter& option : reading_options(declaration)) flags.push_back(flag_of(option));
  return flags;
}

core::Pipeline one_step_pipeline(const Declaration& declaration, const CommandLine& line) {
  core::Pipeline pipeline{.steps = {{.name = declaration.name}}};
  core::Section& step = pipeline.steps.front();
  step.set(core::flag_setting("algorithm", {declaration.name}, ""));
  for (const Input& input : declaration.inputs) {
    if (!line.has(input.name)) continue;
    const auto [file, column] = split_at_colon(line.all(input.name).front());
    const std::string name = input_for(pipeline, file, input, declaration, line);
    step.set(core::flag_setting(input.name, {column.empty() ? name : name + "." + column},
                                spell_flag(input.name)));
  }
  copy_flags(declaration.parameters, line, step);
  return pipeline;
}

}  // namespace trivet::cli
