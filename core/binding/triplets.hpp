// Inputs that list a matrix's entries as bare triplets.
#pragma once

#include <map>

#include "core/binding/source.hpp"

namespace trivet::core {

// If the source's table has three or five columns of triplets, the source becomes their matrix.
void take_triplets(Source& source, const files::ReadOptions& options, const files::Control& control);

// Gives the triplets among each step's matrices their size and numbering, which follow the first matrix.
void settle_triplets(const Plan& plan, std::map<std::string, Source>& sources);

}  // namespace trivet::core
