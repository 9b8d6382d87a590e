// What abi.h requires of an output. Later steps, writers and the report index arrays by its cells, so a run
// and `trivet verify` both refuse one that breaks these rules.
#pragma once

#include <functional>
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

// Of inputs such as "queries|points", the first that the call was given.
using FirstGiven = std::function<std::optional<RelatedInput>(const std::string& inputs)>;

// Throws Failure, naming the output and the first cell at fault. `value` is contiguous.
void check_output(const Output& output, const Value& value, const FirstGiven& first_given,
                  const files::Control& control);

// Calls `use` on the cells of an int64 array, or of each int64 number column of a table, with which of the
// `count` inputs in `refers_to` they number. The last input serves all further columns.
void for_row_numbers(const Value& value, std::size_t count,
                     const std::function<void(std::span<Index> numbers, std::size_t input)>& use);

}  // namespace trivet::core
