// Gives every rank what one of them has.
#pragma once

#include "core/data/value.hpp"
#include "trivet/communicator.hpp"

#include <map>

namespace trivet::core {

void share(const Communicator& ranks, std::string& text, int owner = 0);
// Rank 0's outputs, which are contiguous.
void share(const Communicator& ranks, std::map<std::string, Value>& outputs);

}  // namespace trivet::core
