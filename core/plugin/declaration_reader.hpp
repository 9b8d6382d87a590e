// Reads a plugin's declaration, of whatever age its structs are.
#pragma once

#include "trivet/declaration.hpp"

namespace trivet::core {

Declaration read_declaration(const trivet_declaration& abi);

}  // namespace trivet::core
