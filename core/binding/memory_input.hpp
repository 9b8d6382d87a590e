// Takes an input that a program hands over in memory, under the rules for the same input in a file.
#pragma once

#include "core/data/table.hpp"
#include "core/pipeline/plan.hpp"

namespace trivet::core {

// Finds its ids and empty columns. Throws BadInput if it has no cells, or is a malformed sparse matrix.
std::shared_ptr<files::Table> table_in_memory(const InputPlan& input, const files::Control& control);

}  // namespace trivet::core
