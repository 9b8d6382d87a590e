// Reads the structs of a plugin that was built against an older or newer abi.h.
#pragma once

#include <algorithm>
#include <cstring>

namespace trivet::core {

// A copy in which the fields that the plugin does not know are zero.
template <class Struct>
Struct widened(const Struct& theirs) {
  Struct ours{};
  std::memcpy(&ours, &theirs, std::min(theirs.size, sizeof ours));
  return ours;
}

}  // namespace trivet::core
