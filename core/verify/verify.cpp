#include "core/verify/verify.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/verify/checks.hpp"

namespace trivet::verify {
namespace {

namespace fs = std::filesystem;

struct Check {
  const char* name;
  std::string (*make)(const Subject&);
  bool needed_by_the_rest = false;
};

std::vector<Check> checks_of(const std::string& name) {
  const Check symbols{"symbols", check_symbols};
  if (name == "transport") return {symbols, {"exchanges", check_exchanges}};
  if (name.starts_with(core::kExtension)) return {symbols, {"declaration", check_extension}};
  if (name == "device")
    return {symbols, {"declaration", check_backend, true}, {"loop", check_loop}, {"memory", check_memory}};
  return {symbols,
          {"declaration", check_declaration, true},
          {"parameters", check_parameters},
          {"odd inputs", check_odd_inputs},
          {"cancelling", check_cancelling},
          {"repeatability", check_repeatability},
          {"agreement", check_agreement}};
}

// The two parts of NAME.BACKEND.
std::pair<std::string, std::string> name_and_backend(const std::string& pair) {
  const std::size_t dot = pair.rfind('.');
  return {pair.substr(0, dot), dot == std::string::npos ? "" : pair.substr(dot + 1)};
}

void check_file_name(const fs::path& file) {
  std::error_code unknown;
  if (!fs::is_regular_file(file, unknown)) core::refuse(file, "there is no such file.");
  const auto [name, backend] = name_and_backend(file.stem());
  if (!core::is_plugin_name(name) || !core::is_name(backend) || file.extension() != ".so")
    core::refuse(file,
                 "a plugin's file is named ALGORITHM.BACKEND.so, device.BACKEND.so, "
                 "extension.NAME.BACKEND.so or transport.NAME.so.");
}

}  // namespace

std::vector<fs::path> files_named(const std::string& plugin, const core::Catalog& catalog) {
  if (plugin.ends_with(".so") || plugin.find('/') != std::string::npos) {
    check_file_name(plugin);
    return {plugin};
  }
  const auto [name, own_backend] = name_and_backend(plugin);
  std::vector<fs::path> files{catalog.file(name, own_backend)};
  for (const std::string& backend : catalog.backends()) files.push_back(catalog.file(plugin, backend));
  std::erase(files, fs::path());
  if (!files.empty()) return files;
  std::vector<std::string> known = catalog.algorithms();
  known.insert(known.end(), {"device", "transport.mpi"});
  throw BadInput(
      fmt::format("there is no plugin {}. {}", files::excerpt(plugin), core::suggestion(plugin, known)));
}

void verify(const fs::path& file, const core::Catalog& catalog, double timeout_seconds,
            const Listener& listener) {
  std::vector<fs::path> folders = catalog.folders();
  folders.insert(folders.begin(), fs::absolute(file).parent_path());
  core::Catalog beside(folders);
  const auto [name, backend] = name_and_backend(file.stem());
  const Subject subject{file, name, backend, beside};
  for (const Check& check : checks_of(subject.name)) {
    const Verdict verdict = in_child([&] { return check.make(subject); }, timeout_seconds);
    listener(check.name, verdict);
    if (verdict.kind == Verdict::kFailed && check.needed_by_the_rest) return;
  }
}

}  // namespace trivet::verify
