#include "core/report/page.hpp"

#include "core/base/output_file.hpp"
#include "core/report/figures.hpp"

namespace trivet::report {
namespace {

// Only "<" can end a script element, and in JSON it occurs only in strings, where it has another spelling.
std::string for_script(const std::string& json) {
  std::string safe;
  for (const char c : json) safe += c == '<' ? std::string_view("\\u003c") : std::string_view(&c, 1);
  return safe;
}

}  // namespace

void write(const core::Plan& plan, const core::RunResult& result, const std::filesystem::path& file) {
  constexpr std::string_view kMark = "{{data}}";
  const std::string_view page = page_template();
  const std::size_t mark = page.find(kMark);
  files::OutputFile draft(file);
  draft.write(page.substr(0, mark));
  draft.write(for_script(page_data(plan, result)));
  draft.write(page.substr(mark + kMark.size()));
  draft.commit();
}

}  // namespace trivet::report
