// Reads and writes the structs of a host or a plugin that was built against an older or newer abi.h.
#pragma once

#include <cstring>

namespace trivet {

// A copy of our size, in which the fields that the other side does not know are zero.
template <class Struct>
Struct widened(const Struct& theirs) {
  Struct ours{};
  std::memcpy(&ours, &theirs, theirs.size < sizeof ours ? theirs.size : sizeof ours);
  ours.size = sizeof ours;
  return ours;
}

// Fills those fields of the other side's struct that both know.
template <class Struct>
void fill_known_fields(Struct* theirs, Struct ours) {
  ours.size = theirs->size;
  std::memcpy(theirs, &ours, ours.size < sizeof ours ? ours.size : sizeof ours);
}

}  // namespace trivet
