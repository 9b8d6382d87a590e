// Any bytes give a plan or BadInput, and a plan prints as a pipeline that gives it again.
#include <cstdlib>

#include "core/pipeline/plan.hpp"

namespace {

using namespace trivet;

std::string printed(std::string_view text) {
  static core::Catalog catalog({TRIVET_TEST_PLUGINS});
  return core::to_toml(core::make_plan(core::parse_pipeline(text, "job.toml"), catalog));
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  std::string first;
  try {
    first = printed({reinterpret_cast<const char*>(bytes), size});
  } catch (const BadInput&) {
    return 0;
  }
  const std::string second = printed(first);
  if (printed(second) != second) std::abort();
  return 0;
}
