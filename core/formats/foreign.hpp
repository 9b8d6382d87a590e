// Formats that Trivet knows by their first bytes, but does not read.
#pragma once

#include "core/formats/io/contents.hpp"

namespace trivet::files {

// Throws `BadInput` for such a file, with the format's name and a way to convert it.
void refuse_if_foreign(const Contents& contents);

}  // namespace trivet::files
