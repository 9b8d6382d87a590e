// Keeps the class to predict out of the points, when it comes as an input of its own.
#pragma once

#include <map>

#include "core/binding/source.hpp"

namespace trivet::core {

// Adds to `source.named` the columns that steps are given again, on their own, through other `sources`, as in
// f(frame, frame["class"]). Throws BadInput where it would be a guess whether a column is the same.
void mark_columns_given_alone(Source& source, const std::map<std::string, Source>& sources, const Plan& plan,
                              const files::Control& control);

}  // namespace trivet::core
