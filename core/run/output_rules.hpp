// What abi.h requires of an output. Later steps, writers and the report index arrays by its cells, so a run
// and `trivet verify` both refuse one that breaks these rules.
#pragma once

#include <optional>

#include "core/base/options.hpp"
#include "core/data/value.hpp"
#include "trivet/declaration.hpp"

namespace trivet::core {

// An input that an output follows or refers to.
struct RelatedInput {
  std::string name;
  Index rows = 0;
};

// Throws Failure, naming the output and the first cell at fault. `value` is contiguous.
void check_output(const Output& output, const Value& value, const std::optional<RelatedInput>& followed,
                  const std::optional<RelatedInput>& referred, const files::Control& control);

}  // namespace trivet::core
