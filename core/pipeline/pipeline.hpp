// A pipeline as the user stated it, in a file, in flags or from a program. Nothing here is checked yet.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/frame.hpp"
#include "trivet/scalar.hpp"

namespace trivet::core {

// A place is where a message points: "job.toml:3:1", "--k", or nothing.
struct Setting {
  std::string name;
  std::vector<Scalar> values;
  bool list = false;
  // The values are texts from the command line, to be read as whatever type is wanted.
  bool from_flag = false;
  std::string name_place;
  std::string place;  // of the value
};

struct Section {
  std::string name;
  std::string place;
  std::vector<Setting> settings;
  std::optional<files::Frame> value;  // of an input that is in memory and has no path

  // Replaces any setting of that name.
  void set(Setting setting);
};

struct Pipeline {
  std::filesystem::path file;  // empty if it came from none
  Section run;                 // format, backend and threads
  std::vector<Section> inputs;
  std::vector<Section> steps;
  std::vector<Setting> outputs;  // each name is a file, and each value a reference
  bool keywords = false;         // it came from keyword arguments, and messages spell keys so
};

// Limits, far above real use, past which a pipeline is refused at once.
inline constexpr std::size_t kMostPipelineBytes = std::size_t{1} << 20;
inline constexpr int kDeepestNesting = 16;
inline constexpr std::size_t kMostSections = 1000;  // of inputs, of steps and of outputs

// These throw BadInput with file, line and column.
Pipeline read_pipeline(const std::filesystem::path& file);
Pipeline parse_pipeline(std::string_view text, const std::filesystem::path& file);

// A value as TOML spells it.
std::string toml_literal(const Scalar& scalar);

Setting flag_setting(const std::string& name, const std::vector<std::string>& texts, const std::string& flag);

// The input or step of that name. Throws BadInput at `place`, with the nearest name.
Section& section_named(Pipeline& pipeline, const std::string& name, const std::string& place);

// Applies a setting called STEP.KEY or INPUT.KEY. A bare KEY is the run's, or else the only step's.
void apply_setting(Pipeline& pipeline, Setting setting);
// The same from a text such as STEP.KEY=VALUE.
void apply_override(Pipeline& pipeline, const std::string& assignment);

// Applies REFERENCE=FILE, or REFERENCE,REFERENCE=FILE for values side by side. The only step's name may be
// left out.
void add_save(Pipeline& pipeline, const std::string& assignment);

}  // namespace trivet::core
