// Whether two runs of an algorithm gave the same, within the tolerances that it declares.
#pragma once

#include "core/plugin/invocation.hpp"

namespace trivet::core {

struct Agreement {
  std::vector<std::string> differences;  // the outputs and figures that differ beyond their tolerances
  bool identical = true;
};

Agreement agreement_of(const Declaration& declaration, const Outcome& first, const Outcome& second);

}  // namespace trivet::core
