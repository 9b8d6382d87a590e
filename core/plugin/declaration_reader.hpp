#pragma once

#include "trivet/declaration.hpp"

namespace trivet::core {

// Copies a plugin's declaration.
Declaration read_declaration(const trivet_declaration& abi);

}  // namespace trivet::core
