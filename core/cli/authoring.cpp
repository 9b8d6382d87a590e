#include "core/cli/authoring.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include "core/base/output_file.hpp"
#include "core/base/text.hpp"
#include "core/base/wording.hpp"
#include "core/cli/terminal.hpp"
#include "core/pipeline/parameters.hpp"
#include "core/plugin/declaration_rules.hpp"
#include "core/verify/verify.hpp"

namespace trivet::cli {
namespace {

namespace fs = std::filesystem;

std::string replaced(std::string text, std::string_view old, std::string_view fresh) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += fresh.size())
    text.replace(at, old.size(), fresh);
  return text;
}

// For a place between CMake's double quotes.
std::string cmake_escaped(std::string text) {
  for (const std::string special : {"\\", "\"", "$"}) text = replaced(text, special, "\\" + special);
  return text;
}

void check_free(const std::string& name, const core::Catalog& catalog) {
  constexpr std::size_t kLongestName = 64;  // CMake makes file names that hold it twice
  if (!core::is_name(name) || name.size() > kLongestName) {
    throw BadInput(
        fmt::format("{} is not a name. Use up to {} letters, digits, - and _, beginning with a letter.",
                    files::excerpt(name), kLongestName));
  }
  if (const std::string fault = core::fault_of({.name = name}); !fault.empty())
    throw BadInput(fault + ". Choose another.");
  // Python spells both marks as _.
  for (const std::string& taken : catalog.algorithms()) {
    if (replaced(taken, "-", "_") == replaced(name, "-", "_"))
      throw BadInput(fmt::format("there is an algorithm \"{}\" already. Choose another name.", taken));
  }
}

double timeout_of(const CommandLine& line) {
  constexpr double kUsualSeconds = 30;
  if (!line.has("timeout")) return kUsualSeconds;
  const Parameter seconds{.name = "timeout", .type = TRIVET_REAL, .least = 0.1, .most = 86400};
  return std::get<double>(
      core::checked_values(seconds, core::flag_setting("timeout", line.all("timeout"), "--timeout")).front());
}

const char* word_for(verify::Verdict::Kind kind) {
  if (kind == verify::Verdict::kPassed) return "ok";
  return kind == verify::Verdict::kSkipped ? "not checked" : "FAILED";
}

}  // namespace

const std::vector<Flag>& verify_flags() {
  static const std::vector<Flag> flags{
      {"timeout", Takes::kOne, "SECONDS", "A call that takes longer counts as a hang; by default 30"},
      {"plugin_dir", Takes::kSeveral, "DIR", "Looks for plugins here first"}};
  return flags;
}

int start_project(const CommandLine& line, core::Host& host) {
  const std::string& name = line.rest.front();
  check_free(name, host.catalog());
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  const fs::path pattern = prefix / "share/trivet/template";
  if (!fs::is_directory(pattern))
    core::refuse(pattern, "the SDK is not installed. It is the package trivet-dev.");
  if (std::error_code error; !fs::create_directory(name, error)) {
    core::refuse(name, error && error != std::errc::file_exists
                           ? "the folder cannot be made: " + error.message()
                           : "it exists already, and is left as it is. Choose another name.");
  }
  for (const fs::path& source : fs::directory_iterator(pattern)) {
    std::ostringstream text;
    text << std::ifstream(source).rdbuf();
    files::OutputFile file(name / source.filename());
    file.write(replaced(replaced(text.str(), "@NAME@", name), "@PREFIX@", cmake_escaped(prefix)));
    file.commit();
  }
  print(
      fmt::format("Wrote the project {0}. To build it, and install it into {1}:\n"
                  "  cmake -S {0} -B {0}/build\n"
                  "  cmake --build {0}/build --target install\n",
                  name, (prefix / "lib/trivet").string()));
  return 0;
}

int verify_plugin(const CommandLine& line, core::Host& host) {
  if (host.ranks().count() > 1) core::refuse("--mpi", "verify starts its own processes.");
  const double timeout = timeout_of(line);
  std::map<verify::Verdict::Kind, Index> counts;
  for (const fs::path& file : verify::files_named(line.rest.front(), host.catalog())) {
    print(file.string() + "\n");
    verify::verify(file, host.catalog(), timeout,
                   [&](const std::string& check, const verify::Verdict& verdict) {
                     ++counts[verdict.kind];
                     print(fmt::format("  {:<14} {}{}{}\n", check, word_for(verdict.kind),
                                       verdict.text.empty() ? "" : ": ", verdict.text));
                   });
  }
  print(fmt::format("{} passed, {} failed, {} not checked.\n", counts[verify::Verdict::kPassed],
                    counts[verify::Verdict::kFailed], counts[verify::Verdict::kSkipped]));
  return counts[verify::Verdict::kFailed] == 0 ? 0 : kExitFailed;
}

}  // namespace trivet::cli
