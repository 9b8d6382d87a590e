#include "plugins/lib/base/simd.hpp"

#include <hwy/targets.h>
#include <strings.h>

#include <cstdlib>

namespace trivet::kernels {
namespace {

const std::vector<std::int64_t>& available() {
  static const auto targets = hwy::SupportedAndGeneratedTargets();
  return targets;
}

[[gnu::constructor]] void obey_environment() {
  if (const char* name = std::getenv("TRIVET_SIMD")) use_simd_target(name);
}

}  // namespace

std::vector<std::string> simd_targets() {
  std::vector<std::string> names;
  for (const std::int64_t target : available()) names.emplace_back(hwy::TargetName(target));
  return names;
}

void use_simd_target(const std::string& name) {
  std::int64_t better = 0;  // Highway gives better targets lower bits.
  for (const std::int64_t target : available()) {
    if (strcasecmp(hwy::TargetName(target), name.c_str()) == 0) better = target - 1;
  }
  hwy::DisableTargets(better);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

}  // namespace trivet::kernels
